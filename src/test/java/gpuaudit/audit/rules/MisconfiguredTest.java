package gpuaudit.audit.rules;

import static gpuaudit.audit.rules.RuleCase.finds;
import static gpuaudit.audit.rules.RuleCase.only;
import static gpuaudit.audit.rules.RuleCase.quiet;
import static gpuaudit.model.evidence.TestNode.gpus;
import static gpuaudit.model.evidence.TestPlace.opens;
import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.Diagnosis;
import gpuaudit.model.evidence.Errno;
import gpuaudit.model.evidence.FileMode;
import gpuaudit.model.evidence.TestNode;
import gpuaudit.model.finding.Finding;
import gpuaudit.model.finding.Rule;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class MisconfiguredTest {

  static Stream<RuleCase> cases() {
    return Stream.concat(
        Rule.MISCONFIGURED.causes().stream()
            .map(
                cause ->
                    finds(
                        "idle with " + cause,
                        gpus(1).fault(cause),
                        "misconfigured " + cause + " node [0]")),
        Stream.of(
            finds(
                "a fault about one GPU",
                gpus(2).fault(Cause.SLURM_GRES_INCOMPLETE, "1"),
                "misconfigured slurm-gres-incomplete node [1]"),
            finds(
                "the running job is still confined",
                faulty().job("ana", "0", opens("0")),
                "misconfigured pbs-devices-off node [0, 1]"),
            finds(
                "a leak shows the fault instead",
                faulty().job("ana", "0", opens("0", "1")),
                "gpu-leak pbs-devices-off slurm:1 [1]"),
            finds(
                "every GPU has one group",
                grouped(44, 44),
                "misconfigured pbs-devices-off node [0, 1]"),
            quiet("each GPU has its own group", grouped(44, 45)),
            quiet(
                "a job is seen to be refused by the group",
                grouped(44, 44).job("ana", "", opens().refusedByMode("/dev/nvidia0", Errno.OK))),
            quiet(
                "an explanation is no fault",
                gpus(2).diagnosis(Diagnosis.notApplied("slurm", "Why.", "Fix.")))));
  }

  @ParameterizedTest
  @MethodSource("cases")
  void findsExactly(RuleCase each) {
    each.check();
  }

  private static TestNode faulty() {
    return gpus(2).fault(Cause.PBS_DEVICES_OFF);
  }

  private static TestNode grouped(int first, int second) {
    return faulty()
        .mode("/dev/nvidia0", new FileMode(0660, 0, first), null)
        .mode("/dev/nvidia1", new FileMode(0660, 0, second), null);
  }

  @Test
  void itPassesOnTheDiagnosis() {
    assertThat(only(faulty()))
        .extracting(Finding::message, it -> it.fix().toString())
        .containsExactly(
            "Why pbs-devices-off. No running job shows it yet.", "Fix pbs-devices-off.");
  }
}
