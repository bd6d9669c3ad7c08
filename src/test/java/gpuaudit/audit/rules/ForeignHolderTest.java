package gpuaudit.audit.rules;

import static gpuaudit.audit.rules.RuleCase.finds;
import static gpuaudit.audit.rules.RuleCase.only;
import static gpuaudit.audit.rules.RuleCase.quiet;
import static gpuaudit.model.evidence.TestNode.CONTROL;
import static gpuaudit.model.evidence.TestNode.cap;
import static gpuaudit.model.evidence.TestNode.gpus;
import static gpuaudit.model.evidence.TestNode.mig;
import static gpuaudit.model.evidence.TestPlace.opens;
import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.model.evidence.Origin;
import gpuaudit.model.evidence.TestNode;
import gpuaudit.model.finding.Finding;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class ForeignHolderTest {

  static Stream<RuleCase> cases() {
    return Stream.concat(
        Stream.of(Origin.values())
            .map(
                origin ->
                    finds(
                        "outside every job: " + origin,
                        outsider(origin),
                        "foreign-holder " + origin + " bo [1]")),
        Stream.of(
            finds(
                "a job holds a GPU that it can no longer open",
                gpus(2).job("ana", "0", opens("0").holds("/dev/nvidia1")),
                "foreign-holder opened-before-policy slurm:1 [1]"),
            finds(
                "a job holds another instance of its card",
                mig().job("ana", "0/7/0", opens("0/7/0").holds("/dev/nvidia0", cap(75), cap(76))),
                "foreign-holder opened-before-policy slurm:1 [0/8/0]"),
            finds(
                "a job that leaks a GPU also has it open",
                gpus(2).job("ana", "0", opens("0", "1").holds("/dev/nvidia1")),
                "gpu-leak no-policy slurm:1 [1]",
                "foreign-holder no-policy slurm:1 [1]"),
            quiet(
                "a job holds its own GPU and the control node",
                gpus(2).job("ana", "0", opens("0").holds("/dev/nvidia0", CONTROL))),
            quiet(
                "a job holds the card of its instance",
                mig().job("ana", "0/7/0", opens("0/7/0").holds("/dev/nvidia0"))),
            quiet("a capability without its card", mig().job("ana", "", opens().holds(cap(75)))),
            quiet(
                "the job holds the whole node",
                gpus(2).job("ana", "0", opens("0").holds("/dev/nvidia1")).exclusive()),
            quiet(
                "a site service",
                gpus(2).outsider("root", null, opens().asRoot().holds("/dev/nvidia1")))));
  }

  @ParameterizedTest
  @MethodSource("cases")
  void findsExactly(RuleCase each) {
    each.check();
  }

  private static TestNode outsider(Origin origin) {
    return gpus(2).outsider("bo", origin, opens("1").holds("/dev/nvidia1"));
  }

  @Test
  void aUsersProcessesInOneCgroupAreOneFinding() {
    Finding held =
        only(
            outsider(Origin.CRON)
                .outsider("bo", Origin.CRON, opens().holds("/dev/nvidia1"))
                .job("ana", "1", opens("1")));

    assertThat(held.pids()).containsExactly(100, 101);
    assertThat(held.message())
        .isEqualTo(
            "Process 100 (python) of user bo, like 1 more, has GPU 1 open. It was started by cron"
                + " or at. This exposes job 1 (ana).");
    assertThat(held.fix().toString()).isEqualTo(Origin.CRON.fix());
  }
}
