package gpuaudit.command.explain;

import static gpuaudit.model.evidence.TestNode.gpus;
import static gpuaudit.model.evidence.TestPlace.devicesList;
import static gpuaudit.model.evidence.TestPlace.opens;
import static gpuaudit.model.evidence.TestPlace.programs;
import static gpuaudit.model.evidence.TestPrograms.DENIES_GPU_0;
import static gpuaudit.model.evidence.TestPrograms.DENIES_GPU_1;
import static gpuaudit.model.evidence.TestPrograms.WITHHELD;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.Errno;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.Origin;
import gpuaudit.model.evidence.Place;
import gpuaudit.model.evidence.Policy;
import gpuaudit.model.evidence.Probe;
import gpuaudit.model.evidence.TestNode;
import gpuaudit.output.Style;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

class ExplainerTest {

  private static String explain(
      TestNode node, List<Gpu> gpus, boolean disassemble, Predicate<Place> shown) {
    return ExplainText.render(
        new Explainer(node.report(), gpus, disassemble, true).explain("process 100", null, shown),
        Style.PLAIN);
  }

  private static TestNode under(Policy policy) {
    return gpus(2).job("ana", "0", opens("0").under(policy));
  }

  @Test
  void aLeakIsRetracedStepByStep() {
    TestNode node = gpus(2).job("ana", "0", opens("0", "1")).fault(Cause.PBS_DEVICES_OFF);

    assertThat(explain(node, List.of(node.gpu("1")), false, place -> true))
        .isEqualTo(
            """
            Job 1 (ana) on gpu01

            Allocation
              Given GPU 0
              Source: scontrol
              GPU 0 is 0000:10:00.0, /dev/nvidia0

            Place
              step batch, uid 1000, in /job
              gid 1000, groups none
              pid 100

            Policy, cgroup v1
              /job  (the kernel consults only this list)
                  a *:* rwm
              A list that reads "a *:* rwm" hides its denials, so only the probe can tell.

            Access
              GPU 1: not given, CAN OPEN
                  /dev/nvidia1 (c 195:1, mode 0666 0:0): allowed
                    policy: devices.list reads "a *:* rwm", which shows no denials
                    probe: open() was allowed
                  /dev/dri/card1 (c 226:1, mode 0666 0:0): the cgroup denies it
                    policy: devices.list reads "a *:* rwm", which shows no denials
                    probe: open() was denied by the cgroup (EPERM)
              Shared by design:
                  /dev/nvidiactl (c 195:255, mode 0666 0:0): allowed
                    policy: devices.list reads "a *:* rwm", which shows no denials
                    probe: open() was allowed

            Verdict
              CRITICAL: leaking
              gpu-leak (pbs-devices-off): Job 1 (ana) was given GPU 0 but can also open
                GPU 1. Why pbs-devices-off.
                  Fix: Fix pbs-devices-off.
            """);
  }

  static Stream<Arguments> cases() {
    return Stream.of(
        arguments(
            "an outsider",
            gpus(1).outsider("bo", Origin.CRON, opens()),
            "Process 100 on gpu01\n\nAllocation\n  None: it is outside every job."),
        arguments(
            "no allocation",
            gpus(1).job("ana", null, opens("0")),
            "Unknown: no trusted source says which GPUs the job was given."),
        arguments("shards", gpus(1).job("ana", "0", opens("0")).sharing(), "Given GPU 0, to share"),
        arguments(
            "the whole node",
            gpus(1).job("ana", "0", opens("0")).exclusive(),
            "Given GPU 0, and the whole node"),
        arguments("its own GPU", under(programs(DENIES_GPU_1)), "GPU 0: given, can open"),
        arguments("a denied GPU", under(programs(DENIES_GPU_1)), "GPU 1: not given, denied"),
        arguments(
            "a lost probe",
            gpus(1).job("ana", "", opens().probe(Probe.Outcome.LOST)),
            "GPU 0: not given, unknown"),
        arguments(
            "file modes",
            gpus(1).job("ana", "", opens().refusedByMode("/dev/nvidia0", Errno.OK)),
            "): file modes deny it"),
        arguments("an empty list", under(devicesList()), "(empty: it denies everything)"),
        arguments(
            "an unreadable policy",
            under(Policy.unreadable(2, "/job", "EPERM")),
            "/job can't be read: EPERM"),
        arguments(
            "a program's rules",
            under(programs(DENIES_GPU_1)),
            "  /  (no program)\n"
                + "  /job\n"
                + "      program 1 (no_gpu_1), flags multi, applies\n"
                + "        deny c 195:1 rwm          /dev/nvidia1\n"),
        arguments(
            "stacked programs",
            under(programs(DENIES_GPU_0, DENIES_GPU_1)),
            "Every program that applies must allow an access."),
        arguments(
            "one program twice",
            under(programs(DENIES_GPU_1, DENIES_GPU_1)),
            "  .../job\n"
                + "      program 2 (no_gpu_1), flags multi, applies\n"
                + "        (the same rules as shown before)"),
        arguments(
            "a withheld program",
            under(programs(WITHHELD)),
            "(no rules can be shown: its code can't be read)"));
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("cases")
  void itExplains(String name, TestNode node, String text) {
    assertThat(explain(node, node.evidence().inventory().gpus(), false, place -> true))
        .contains(text);
  }

  @Test
  void aboutOneGpuTheRulesForOthersAreLeftOut() {
    TestNode node = under(programs(DENIES_GPU_1));

    assertThat(explain(node, List.of(node.gpu("0")), false, place -> true))
        .contains("(and 1 rule for other devices)")
        .doesNotContain("deny c 195:1", "goto");
    assertThat(explain(node, List.of(node.gpu("0")), true, place -> true))
        .contains("3: if r2 != 195 goto 6");
  }

  @Test
  void onlyTheChosenPlacesAreShown() {
    TestNode node = gpus(1).job("ana", "0", opens("0"), opens("0").step(3));

    assertThat(explain(node, List.of(), false, place -> place.pids().contains(101)))
        .contains("step 3")
        .doesNotContain("step batch");
  }
}
