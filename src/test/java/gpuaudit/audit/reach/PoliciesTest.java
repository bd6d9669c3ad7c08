package gpuaudit.audit.reach;

import static gpuaudit.model.evidence.TestNode.gpus;
import static gpuaudit.model.evidence.TestPlace.devicesList;
import static gpuaudit.model.evidence.TestPlace.programs;
import static gpuaudit.model.evidence.TestPrograms.DENIES_GPU_0;
import static gpuaudit.model.evidence.TestPrograms.DENIES_GPU_1;
import static gpuaudit.model.evidence.TestPrograms.WITHHELD;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import gpuaudit.model.evidence.Access;
import gpuaudit.model.evidence.DeviceNode;
import gpuaudit.model.evidence.Evidence;
import gpuaudit.model.evidence.Policy;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

class PoliciesTest {

  private static Policy attached(String program, boolean effective) {
    List<Policy.Attachment> one = List.of(new Policy.Attachment(9, program, "override", effective));
    return new Policy(2, "/job", List.of(new Policy.Level("/job", List.of(), one)), null);
  }

  static Stream<Arguments> cases() {
    String none = "no program applies to the cgroup, so every device is allowed";
    return Stream.of(
        arguments(
            "v1 lists it",
            devicesList("c 195:1 rwm"),
            Decision.ALLOW,
            "devices.list has \"c 195:1 rwm\""),
        arguments(
            "v1 lists its major",
            devicesList("c 195:* rw"),
            Decision.ALLOW,
            "devices.list has \"c 195:* rw\""),
        arguments(
            "v1 lists a block device",
            devicesList("b 195:1 rw"),
            Decision.DENY,
            "no line of devices.list allows rw"),
        arguments(
            "v1 lists r and w apart",
            devicesList("c 195:1 r", "c 195:* w"),
            Decision.DENY,
            "no line of devices.list allows rw"),
        arguments(
            "v1 allows by default",
            devicesList("a *:* rwm"),
            Decision.UNKNOWN,
            "devices.list reads \"a *:* rwm\", which shows no denials"),
        arguments(
            "unreadable",
            Policy.unreadable(2, "/job", "EPERM"),
            Decision.UNKNOWN,
            "the v2 policy can't be read: EPERM"),
        arguments("v2 has no program", programs(), Decision.ALLOW, none),
        arguments(
            "v2 allows",
            programs(DENIES_GPU_0),
            Decision.ALLOW,
            "program 1 (no_gpu_0) on /job: allow a *:* rwm"),
        arguments(
            "one of two programs denies",
            programs(DENIES_GPU_0, DENIES_GPU_1),
            Decision.DENY,
            "program 2 (no_gpu_1) on /job/job: deny c 195:1 rwm"),
        arguments(
            "a denial beats a doubt",
            programs(DENIES_GPU_1, WITHHELD),
            Decision.DENY,
            "program 1 (no_gpu_1) on /job: deny c 195:1 rwm"),
        arguments(
            "a doubt beats an allowance",
            programs(DENIES_GPU_0, WITHHELD),
            Decision.UNKNOWN,
            "program 2 on /job/job: unknown, since its code can't be read"),
        arguments("a replaced program", attached(DENIES_GPU_1.key(), false), Decision.ALLOW, none),
        arguments(
            "a program that the evidence lacks",
            attached("gone", true),
            Decision.UNKNOWN,
            "program 9 on /job: unknown, since it is missing"));
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("cases")
  void aPolicyAnswersAndSaysWhy(String name, Policy policy, Decision answer, String why) {
    Evidence evidence = gpus(2).evidence();
    Policies policies = new Policies(evidence, Map.of());
    DeviceNode node = evidence.inventory().node("/dev/nvidia1").orElseThrow();

    assertThat(policies.answer(policy, node, Access.READ_WRITE)).isEqualTo(answer);
    assertThat(policies.why(policy, node, Access.READ_WRITE)).containsExactly(why);
  }
}
