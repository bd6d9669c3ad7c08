package gpuaudit.audit.rules;

import static gpuaudit.audit.rules.RuleCase.finds;
import static gpuaudit.audit.rules.RuleCase.only;
import static gpuaudit.audit.rules.RuleCase.quiet;
import static gpuaudit.model.evidence.TestNode.gpus;
import static gpuaudit.model.evidence.TestNode.id;
import static gpuaudit.model.evidence.TestPlace.opens;
import static gpuaudit.model.evidence.TestPlace.programs;
import static gpuaudit.model.evidence.TestPrograms.DENIES_GPU_1;
import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.Errno;
import gpuaudit.model.evidence.FileMode;
import gpuaudit.model.evidence.Origin;
import gpuaudit.model.evidence.Probe;
import gpuaudit.model.evidence.Problem;
import gpuaudit.model.evidence.TestPlace;
import gpuaudit.model.finding.Finding;
import gpuaudit.model.finding.Rule;
import gpuaudit.model.finding.Status;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class UnverifiedTest {

  static Stream<RuleCase> cases() {
    return Stream.concat(
        Rule.UNVERIFIED.causes().stream()
            .map(
                cause ->
                    finds(
                        "a collector reports " + cause,
                        gpus(1).problem(cause),
                        "unverified " + cause + " node []")),
        Stream.of(
            finds(
                "no allocation, so no leak either",
                gpus(2).job("ana", null, opens("0", "1")).problem(Cause.ALLOCATION_UNKNOWN),
                "unverified allocation-unknown slurm:1 []"),
            finds(
                "a GPU fell off the bus",
                gpus(1).unavailable("no driver shows it", false),
                "unverified gpu-unavailable node []"),
            quiet("an admin withheld a GPU", gpus(1).unavailable("it is excluded", true)),
            finds(
                "the probe was lost",
                gpus(2).job("ana", "0", opens().probe(Probe.Outcome.LOST)),
                "unverified probe-lost slurm:1 [1]"),
            finds(
                "the probe was lost in a job that has every GPU",
                gpus(1).job("ana", "0", opens().probe(Probe.Outcome.LOST)),
                "unverified probe-lost slurm:1 []"),
            finds(
                "frozen, under a list that hides its denials",
                gpus(2).job("ana", "0", frozen()),
                "unverified reach-unknown slurm:1 [1]"),
            quiet(
                "frozen, under a program that tells",
                gpus(2)
                    .mode("/dev/dri/card1", new FileMode(0600, 0, 0), null)
                    .job("ana", "0", frozen().under(programs(DENIES_GPU_1)))),
            finds(
                "an errno that says nothing",
                gpus(2).job("ana", "0", opens("0").gets(Errno.of(12), "/dev/nvidia1")),
                "unverified reach-unknown slurm:1 [1]"),
            finds(
                "an outsider that can't be probed",
                gpus(1).outsider("bo", Origin.CRON, frozen()),
                "unverified reach-unknown bo [0]"),
            finds(
                "a GPU is in use, and nothing schedules",
                gpus(1).outsider("bo", null, opens().holds("/dev/nvidia0")),
                "unverified no-scheduler node []"),
            quiet("an idle node", gpus(2))));
  }

  @ParameterizedTest
  @MethodSource("cases")
  void findsExactly(RuleCase each) {
    each.check();
  }

  private static TestPlace frozen() {
    return opens().probe(Probe.Outcome.SKIPPED);
  }

  @Test
  void itSaysWhyNoProbeWentIn() {
    assertThat(only(gpus(2).job("ana", "0", frozen())).message())
        .isEqualTo(
            "What job 1 (ana) can open is unknown: no probe went in (frozen), and the policy does"
                + " not tell.");
  }

  @Test
  void aProblemNeedsNoEvidenceToBecomeAFinding() {
    assertThat(Unverified.of(Problem.of(Cause.NOT_FOUND, id(7), "Why.", "Fix.")))
        .extracting(
            Finding::status,
            Finding::cause,
            Finding::job,
            Finding::message,
            it -> it.fix().toString())
        .containsExactly(Status.UNKNOWN, Cause.NOT_FOUND, id(7), "Why.", "Fix.");
  }
}
