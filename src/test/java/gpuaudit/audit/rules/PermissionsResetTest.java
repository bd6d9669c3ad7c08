package gpuaudit.audit.rules;

import static gpuaudit.audit.rules.RuleCase.finds;
import static gpuaudit.audit.rules.RuleCase.only;
import static gpuaudit.audit.rules.RuleCase.quiet;
import static gpuaudit.model.evidence.TestNode.OPEN;
import static gpuaudit.model.evidence.TestNode.cap;
import static gpuaudit.model.evidence.TestNode.gpus;
import static gpuaudit.model.evidence.TestNode.mig;
import static gpuaudit.model.evidence.TestPlace.opens;
import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.Diagnosis;
import gpuaudit.model.evidence.Errno;
import gpuaudit.model.evidence.FileMode;
import gpuaudit.model.evidence.TestNode;
import gpuaudit.model.finding.Finding;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class PermissionsResetTest {
  private static final FileMode CLOSED = new FileMode(0600, 0, 0);

  static Stream<RuleCase> cases() {
    return Stream.of(
        finds(
            "only a mode that resets keeps a job out",
            keptOut(OPEN, Errno.OK),
            "permissions-reset modify-device-files slurm:1 [1]"),
        quiet("the driver leaves modes alone", keptOut(null, Errno.OK)),
        quiet("the driver resets to a closed mode", keptOut(CLOSED, Errno.OK)),
        quiet("the cgroup denies it as well", keptOut(OPEN, Errno.EPERM)),
        finds(
            "idle, and the scheduler would confine nobody",
            gpus(1).mode("/dev/nvidia0", CLOSED, OPEN).fault(Cause.PBS_DEVICES_OFF),
            "permissions-reset modify-device-files node [0]"),
        finds(
            "idle, and a prolog isolates by modes",
            byProlog(OPEN),
            "permissions-reset modify-device-files node [0]"),
        quiet("idle, and the prolog's modes last", byProlog(null)),
        quiet("idle, and the scheduler confines jobs", gpus(1).mode("/dev/nvidia0", CLOSED, OPEN)));
  }

  @ParameterizedTest
  @MethodSource("cases")
  void findsExactly(RuleCase each) {
    each.check();
  }

  private static TestNode keptOut(FileMode resetTo, Errno asRoot) {
    return gpus(2)
        .mode("/dev/nvidia1", CLOSED, resetTo)
        .job("ana", "0", opens("0").refusedByMode("/dev/nvidia1", asRoot));
  }

  private static TestNode byProlog(FileMode resetTo) {
    return gpus(1)
        .mode("/dev/nvidia0", OPEN, resetTo)
        .diagnosis(said -> said.as(Diagnosis.RestsOnModes::new), Cause.GRIDENGINE_PROLOG);
  }

  @Test
  void theFixDependsOnTheKindOfNode() {
    Finding card = only(keptOut(OPEN, Errno.OK));
    Finding instance =
        only(
            mig()
                .mode(cap(76), CLOSED, OPEN)
                .job("ana", "0/7/0", opens("0/7/0", "0/8/0").refusedByMode(cap(76), Errno.OK)));

    assertThat(card.fix().toString())
        .contains("NVreg_ModifyDeviceFiles=0")
        .doesNotContain("DeviceFileModify");
    assertThat(card.evidence()).map(String::valueOf).contains("mode: on /dev/nvidia1, 0600 0:0");
    assertThat(instance.fix().toString()).contains("DeviceFileModify: 0").doesNotContain("NVreg");
  }
}
