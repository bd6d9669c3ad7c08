package gpuaudit.audit.rules;

import static gpuaudit.audit.rules.RuleCase.finds;
import static gpuaudit.audit.rules.RuleCase.only;
import static gpuaudit.audit.rules.RuleCase.quiet;
import static gpuaudit.model.evidence.TestNode.cap;
import static gpuaudit.model.evidence.TestNode.mig;
import static gpuaudit.model.evidence.TestPlace.opens;
import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.model.evidence.DeviceNode;
import gpuaudit.model.evidence.Errno;
import gpuaudit.model.evidence.TestNode;
import gpuaudit.model.finding.Finding;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class MigAdminLeakTest {

  static Stream<RuleCase> cases() {
    return Stream.of(
        finds(
            "a user's job opens the capability",
            node().job("ana", "0/7/0", opens("0/7/0").gets(Errno.OK, cap(1))),
            "mig-admin-leak mig-config-open slurm:1 []"),
        quiet(
            "root's job opens it",
            node().job("root", "0/7/0", opens("0/7/0").gets(Errno.OK, cap(1)).asRoot())),
        quiet("the job can open no card", node().job("ana", "", opens().gets(Errno.OK, cap(1)))),
        finds(
            "the job can open a card that has no instance",
            node()
                .device("/dev/nvidia5", 195, 5, DeviceNode.Role.GPU)
                .job("ana", "", opens().gets(Errno.OK, cap(1)).gets(Errno.OK, "/dev/nvidia5")),
            "mig-admin-leak mig-config-open slurm:1 []"),
        quiet(
            "its mode refuses the job",
            node().job("ana", "0/7/0", opens("0/7/0").refusedByMode(cap(1), Errno.OK))),
        quiet(
            "its mode is wide, but the cgroup denies it",
            node().job("ana", "0/7/0", opens("0/7/0"))));
  }

  @ParameterizedTest
  @MethodSource("cases")
  void findsExactly(RuleCase each) {
    each.check();
  }

  private static TestNode node() {
    return mig().device(cap(1), 508, 1, DeviceNode.Role.MIG_ADMIN);
  }

  @Test
  void itNamesTheNodeAndItsMode() {
    Finding leak = only(node().job("ana", "0/7/0", opens("0/7/0").gets(Errno.OK, cap(1))));

    assertThat(leak.message()).contains(cap(1) + " (mode 0666 0:0)");
    assertThat(leak.fix().toString()).contains("chmod 0400 " + cap(1));
  }
}
