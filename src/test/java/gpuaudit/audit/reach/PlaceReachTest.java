package gpuaudit.audit.reach;

import static gpuaudit.model.evidence.TestNode.gpus;
import static gpuaudit.model.evidence.TestPlace.devicesList;
import static gpuaudit.model.evidence.TestPlace.opens;
import static gpuaudit.model.evidence.TestPlace.programs;
import static gpuaudit.model.evidence.TestPrograms.DENIES_GPU_0;
import static gpuaudit.model.evidence.TestPrograms.DENIES_GPU_1;
import static gpuaudit.model.evidence.TestPrograms.WITHHELD;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import gpuaudit.model.evidence.Errno;
import gpuaudit.model.evidence.FileMode;
import gpuaudit.model.evidence.Policy;
import gpuaudit.model.evidence.Probe;
import gpuaudit.model.evidence.TestNode;
import gpuaudit.model.evidence.TestPlace;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

class PlaceReachTest {

  private static final String GPU = "/dev/nvidia1";

  private static PlaceReach reach(TestNode node, TestPlace place) {
    return new NodeReach(node.job("ana", "", place).evidence()).jobs().get(0).places().get(0);
  }

  private static TestPlace skipped(Policy... policies) {
    return opens().probe(Probe.Outcome.SKIPPED).under(policies);
  }

  private static TestPlace beside(Errno errno, Policy... policies) {
    return opens().gets(errno, GPU).probe(Probe.Outcome.BESIDE).under(policies);
  }

  @ParameterizedTest
  @CsvSource({
    "OK,OPENS",
    "ENXIO,OPENS",
    "ENODEV,OPENS",
    "EIO,OPENS",
    "EBUSY,OPENS",
    "EINVAL,OPENS",
    "EPERM,DENIED_BY_CGROUP",
    "EACCES,DENIED_BY_MODE",
    "ENOENT,UNKNOWN",
    "ENOMEM,UNKNOWN",
    "errno 77,UNKNOWN"
  })
  void theErrnoSaysWhoAnswered(String errno, PlaceReach.Outcome outcome) {
    assertThat(reach(gpus(2), opens().gets(new Errno(errno), GPU)).outcome(GPU)).isEqualTo(outcome);
  }

  static Stream<Arguments> witnesses() {
    return Stream.of(
        arguments(
            "reading is enough",
            opens().gets(Errno.OK, Errno.EPERM, Errno.EPERM, GPU),
            Decision.ALLOW),
        arguments(
            "writing is enough",
            opens().gets(Errno.EPERM, Errno.OK, Errno.EPERM, GPU),
            Decision.ALLOW),
        arguments(
            "the probe beats a policy that denies",
            opens("1").under(programs(DENIES_GPU_1)),
            Decision.ALLOW),
        arguments("the probe beats a policy that allows", opens().under(programs()), Decision.DENY),
        arguments(
            "a missing node is no isolation",
            opens().gets(Errno.ENOENT, GPU).under(programs()),
            Decision.ALLOW),
        arguments(
            "no policy stands in for a lost probe",
            opens().probe(Probe.Outcome.LOST).under(programs(DENIES_GPU_1)),
            Decision.UNKNOWN),
        arguments("an unreadable cgroup", opens().inAnUnreadableCgroup(), Decision.UNKNOWN),
        arguments("no probe, and no hierarchy", skipped(), Decision.ALLOW),
        arguments(
            "no probe, and a list that hides", skipped(devicesList("a *:* rwm")), Decision.UNKNOWN),
        arguments(
            "no probe, and one of two hierarchies denies",
            skipped(devicesList("a *:* rwm"), programs(DENIES_GPU_1)),
            Decision.DENY),
        arguments(
            "from beside, the program denies",
            beside(Errno.OK, programs(DENIES_GPU_1)),
            Decision.DENY),
        arguments(
            "from beside, both allow",
            beside(Errno.OK, devicesList("a *:* rwm"), programs(DENIES_GPU_0)),
            Decision.ALLOW),
        arguments(
            "from beside, v1 denies",
            beside(Errno.EPERM, devicesList("a *:* rwm"), programs()),
            Decision.DENY),
        arguments(
            "from beside, the program is withheld",
            beside(Errno.OK, programs(WITHHELD)),
            Decision.UNKNOWN));
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("witnesses")
  void theProbeDecidesAndThePolicyStandsIn(String name, TestPlace place, Decision answer) {
    assertThat(reach(gpus(2), place).reaches(GPU)).isEqualTo(answer);
  }

  @ParameterizedTest(name = "{0}")
  @CsvSource({
    "its own,600,1000,0,ALLOW",
    "its group's,660,0,1000,ALLOW",
    "readable by all,604,0,0,ALLOW",
    "root's alone,600,0,0,DENY",
    "an ACL may open it,660,0,0,UNKNOWN"
  })
  void withoutAProbeTheModeCountsToo(
      String name, String bits, long uid, long gid, Decision answer) {
    TestNode node = gpus(2).mode(GPU, new FileMode(Integer.parseInt(bits, 8), uid, gid), null);

    assertThat(reach(node, skipped()).reaches(GPU)).isEqualTo(answer);
  }

  static Stream<Arguments> probeLines() {
    return Stream.of(
        arguments(
            opens().gets(Errno.OK, Errno.EACCES, Errno.EACCES, GPU),
            "open() for reading was allowed; for writing it was denied by file permissions"
                + " (EACCES)"),
        arguments(beside(Errno.OK), "open() was allowed (from outside the v2 cgroup: frozen)"),
        arguments(skipped(), "not run: frozen"),
        arguments(opens().probe(Probe.Outcome.LOST), "no answer: timed out"));
  }

  @ParameterizedTest(name = "{1}")
  @MethodSource("probeLines")
  void theProbeIsToldAsItRan(TestPlace place, String line) {
    assertThat(reach(gpus(2), place).lines().probe(GPU)).isEqualTo(line);
  }

  @Test
  void thePolicyLineIsForTheWayThatOpens() {
    TestPlace readOnly =
        opens().gets(Errno.OK, Errno.EPERM, Errno.EPERM, GPU).under(devicesList("c 195:1 r"));

    assertThat(reach(gpus(2), readOnly).lines().policy(GPU))
        .containsExactly("devices.list has \"c 195:1 r\"");
    assertThat(reach(gpus(2), skipped()).lines().policy(GPU))
        .containsExactly("no cgroup hierarchy controls devices");
    assertThat(reach(gpus(2), opens().inAnUnreadableCgroup()).lines().policy(GPU))
        .containsExactly("its cgroup can't be read");
  }
}
