package gpuaudit.command.who;

import static gpuaudit.model.evidence.TestNode.CONTROL;
import static gpuaudit.model.evidence.TestNode.cap;
import static gpuaudit.model.evidence.TestNode.gpus;
import static gpuaudit.model.evidence.TestNode.id;
import static gpuaudit.model.evidence.TestNode.mig;
import static gpuaudit.model.evidence.TestPlace.opens;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.Job;
import gpuaudit.model.evidence.Origin;
import gpuaudit.model.evidence.Probe;
import gpuaudit.model.evidence.TestNode;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

class UsageTest {

  static Stream<Arguments> holders() {
    return Stream.of(
        arguments(
            "a job on its GPU",
            gpus(2).job("ana", "0", opens("0").holds("/dev/nvidia0")),
            "0",
            true),
        arguments(
            "the control node is no GPU",
            gpus(2).job("ana", "0", opens("0").holds(CONTROL)),
            "0",
            false),
        arguments(
            "the card stands for the job's own instance",
            onInstance("/dev/nvidia0"),
            "0/7/0",
            true),
        arguments(
            "the card does not stand for its sibling", onInstance("/dev/nvidia0"), "0/8/0", false),
        arguments(
            "the sibling's capability does", onInstance("/dev/nvidia0", cap(76)), "0/8/0", true),
        arguments(
            "an outsider on the card is on every instance",
            mig().outsider("bo", Origin.CRON, opens().holds("/dev/nvidia0")),
            "0/8/0",
            true));
  }

  private static TestNode onInstance(String... held) {
    return mig().job("ana", "0/7/0", opens("0/7/0").holds(held));
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("holders")
  void aProcessIsListedOnlyOnTheGpuThatItHolds(
      String name, TestNode node, String label, boolean listed) {
    assertThat(new Usage(node.evidence()).of(node.gpu(label), null).holders())
        .hasSize(listed ? 1 : 0);
  }

  @Test
  void ownersRivalsAndDoubtsAreKeptApart() {
    TestNode node =
        gpus(3)
            .job("ana", "1 2", opens("1", "2"))
            .job("bo", "0", opens("0", "2"))
            .job("cy", "", opens().probe(Probe.Outcome.LOST))
            .outsider("di", Origin.CRON, opens("2"));
    Usage usage = new Usage(node.evidence());
    List<Job> jobs = node.evidence().jobs();

    assertThat(usage.of(node.gpu("2"), jobs.get(0)))
        .isEqualTo(
            new GpuUse(
                node.gpu("2"),
                1,
                List.of("job 1 (ana)"),
                List.of(TestNode.id(1)),
                List.of(),
                List.of(),
                List.of("job 2 (bo)", "di, outside every job, in /user.slice"),
                List.of("job 3 (cy)"),
                List.of(),
                List.of()));
    assertThat(usage.of(node.gpu("2"), jobs.get(1)).jobsOwnNumber()).isNull();
  }

  @Test
  void aStepReachesLessThanItsJob() {
    Usage usage =
        new Usage(gpus(2).job("ana", "0 1", opens("0", "1"), opens("1").step(0)).evidence());

    assertThat(usage.reachedFrom(id(1), place -> place.step().equals("0")))
        .map(Gpu::label)
        .containsExactly("1");
    assertThat(usage.reachedFrom(id(2), place -> true)).isEmpty();
  }
}
