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
import static org.junit.jupiter.params.provider.Arguments.arguments;

import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.Errno;
import gpuaudit.model.evidence.Symptom;
import gpuaudit.model.evidence.TestNode;
import gpuaudit.model.evidence.TestPlace;
import gpuaudit.model.finding.Finding;
import gpuaudit.text.Words;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

class LockedOutTest {

  static Stream<RuleCase> cases() {
    return Stream.of(
        finds("the cgroup denies its GPU", denied(), "locked-out policy-denies slurm:1 [0]"),
        finds(
            "file modes deny its GPU",
            gpus(2).job("ana", "0", opens("0").refusedByMode("/dev/nvidia0", Errno.OK)),
            "locked-out file-mode-denies slurm:1 [0]"),
        finds(
            "it can only read its GPU",
            gpus(2)
                .job(
                    "ana",
                    "0",
                    opens("0").gets(Errno.OK, Errno.EPERM, Errno.EPERM, "/dev/nvidia0")),
            "locked-out policy-denies slurm:1 [0]"),
        finds(
            "the control node is denied", withoutControl(), "locked-out policy-denies slurm:1 [0]"),
        finds(
            "HTCondor has no ad for it",
            explained(Cause.HTCONDOR_NO_GPU_ADS),
            "locked-out htcondor-no-gpu-ads slurm:1 [0]"),
        finds(
            "systemd dropped it",
            explained(Cause.LOST_ON_DAEMON_RELOAD),
            "locked-out lost-on-daemon-reload slurm:1 [0]"),
        quiet("the control node was not asked for", withoutControl().withoutSharedNodes()),
        quiet(
            "a numbered step is narrower",
            gpus(2).job("ana", "0 1", opens("0", "1"), opens("0").step(0))),
        quiet(
            "a capability is read-only",
            mig()
                .job(
                    "ana",
                    "0/7/0",
                    opens("0/7/0").gets(Errno.OK, Errno.EACCES, Errno.EACCES, cap(66)))));
  }

  @ParameterizedTest
  @MethodSource("cases")
  void findsExactly(RuleCase each) {
    each.check();
  }

  private static TestNode denied() {
    return gpus(2).job("ana", "0", opens().gets(Errno.OK, CONTROL));
  }

  private static TestNode withoutControl() {
    return gpus(2).job("ana", "0", opens("0").gets(Errno.EPERM, CONTROL));
  }

  private static TestNode explained(Cause cause) {
    return denied().explanation(Symptom.LOCKED_OUT, cause);
  }

  @Test
  void itNamesTheRefusedNode() {
    assertThat(only(withoutControl()).message())
        .isEqualTo(
            "Job 1 (ana) was given GPU 0 but can't open /dev/nvidiactl. A device policy denies"
                + " it.");
  }

  static Stream<Arguments> ownDevs() {
    String control = TestNode.CONTROL;
    return Stream.of(
        arguments(
            "it has all that it needs",
            List.of(opens("0").withOwnDev("/dev/nvidia0", control)),
            ""),
        arguments(
            "it lacks the control node", List.of(opens("0").withOwnDev("/dev/nvidia0")), control),
        arguments("it is empty", List.of(opens("0").withOwnDev()), "/dev/nvidia0 " + control),
        arguments("it is empty, and root's", List.of(opens("0").asRoot().withOwnDev()), ""),
        arguments(
            "root's was made with another GPU",
            List.of(opens("0").asRoot().withOwnDev("/dev/nvidia1", control)),
            "/dev/nvidia0"),
        arguments(
            "it is a sandbox beside the real work",
            List.of(opens("0"), opens("0").withOwnDev()),
            ""));
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("ownDevs")
  void aDevOfItsOwnMustHaveItsNodes(String name, List<TestPlace> places, String lacking) {
    assertThat(gpus(2).job("ana", "0", places.toArray(TestPlace[]::new)).report().findings())
        .allMatch(finding -> finding.cause().equals(Cause.NODE_NOT_IN_DEV))
        .flatMap(Finding::nodes)
        .isEqualTo(Words.split(lacking, ' '));
  }
}
