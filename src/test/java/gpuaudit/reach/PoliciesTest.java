package gpuaudit.reach;

import static gpuaudit.evidence.TestNode.gpus;
import static gpuaudit.evidence.TestPlace.devicesList;
import static gpuaudit.evidence.TestPlace.programs;
import static gpuaudit.evidence.TestPrograms.DENIES_GPU_0;
import static gpuaudit.evidence.TestPrograms.DENIES_GPU_1;
import static gpuaudit.evidence.TestPrograms.WITHHELD;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import gpuaudit.evidence.Access;
import gpuaudit.evidence.DeviceNode;
import gpuaudit.evidence.Evidence;
import gpuaudit.evidence.Policy;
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
            Answer.ALLOW,
            "devices.list has \"c 195:1 rwm\""),
        arguments(
            "v1 lists its major",
            devicesList("c 195:* rw"),
            Answer.ALLOW,
            "devices.list has \"c 195:* rw\""),
        arguments(
            "v1 lists a block device",
            devicesList("b 195:1 rw"),
            Answer.DENY,
            "no line of devices.list allows rw"),
        arguments(
            "v1 lists r and w apart",
            devicesList("c 195:1 r", "c 195:* w"),
            Answer.DENY,
            "no line of devices.list allows rw"),
        arguments(
            "v1 allows by default",
            devicesList("a *:* rwm"),
            Answer.UNKNOWN,
            "devices.list reads \"a *:* rwm\", which shows no denials"),
        arguments(
            "unreadable",
            Policy.unreadable(2, "/job", "EPERM"),
            Answer.UNKNOWN,
            "the v2 policy can't be read: EPERM"),
        arguments("v2 has no program", programs(), Answer.ALLOW, none),
        arguments(
            "v2 allows",
            programs(DENIES_GPU_0),
            Answer.ALLOW,
            "program 1 (no_gpu_0) on /job: allow a *:* rwm"),
        arguments(
            "one of two programs denies",
            programs(DENIES_GPU_0, DENIES_GPU_1),
            Answer.DENY,
            "program 2 (no_gpu_1) on /job/job: deny c 195:1 rwm"),
        arguments(
            "a denial beats a doubt",
            programs(DENIES_GPU_1, WITHHELD),
            Answer.DENY,
            "program 1 (no_gpu_1) on /job: deny c 195:1 rwm"),
        arguments(
            "a doubt beats an allowance",
            programs(DENIES_GPU_0, WITHHELD),
            Answer.UNKNOWN,
            "program 2 on /job/job: unknown, since its code can't be read"),
        arguments("a replaced program", attached(DENIES_GPU_1.key(), false), Answer.ALLOW, none),
        arguments(
            "a program that the evidence lacks",
            attached("gone", true),
            Answer.UNKNOWN,
            "program 9 on /job: unknown, since it is missing"));
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("cases")
  void aPolicyAnswersAndSaysWhy(String name, Policy policy, Answer answer, String why) {
    Evidence evidence = gpus(2).evidence();
    Policies policies = new Policies(evidence, Map.of());
    DeviceNode node = evidence.inventory().node("/dev/nvidia1").orElseThrow();

    assertThat(policies.answer(policy, node, Access.READ_WRITE)).isEqualTo(answer);
    assertThat(policies.why(policy, node, Access.READ_WRITE)).containsExactly(why);
  }
}
