package gpuaudit.command.fleet.merge;

import static gpuaudit.model.evidence.TestNode.gpus;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import gpuaudit.model.evidence.Cause;
import gpuaudit.output.Format;
import gpuaudit.output.Samples;
import gpuaudit.output.Style;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

class FleetFormatsTest {

  private static FleetReport fleet() {
    List<NodeSummary> nodes =
        new ArrayList<>(
            List.of(
                Fleet.summarise("gpu01", Samples.healthy()),
                Fleet.summarise("gpu02", Samples.leaking()),
                Fleet.summarise("gpu03", Samples.accepted()),
                Fleet.summarise("gpu04", gpus(1).report())));
    IntStream.range(5, 10)
        .forEach(
            n ->
                nodes.add(
                    NodeSummary.unknown(
                        "gpu0" + n, Cause.UNREACHABLE, "No answer.", "Try port " + n + ".")));
    return Fleet.merge(nodes, "0.1.0", Instant.parse("2027-01-12T09:30:00Z"));
  }

  static Stream<Arguments> cases() {
    return Stream.of(
        arguments(
            Format.TEXT,
            "CRITICAL: 9 nodes: 2 CRITICAL, 5 UNKNOWN, 2 OK (1 idle, so not proven). 2 jobs\n"
                + "          verified.\n\ngpu01 .XXi?????\n"),
        arguments(
            Format.TEXT,
            "CRITICAL gpu-leak (slurm-task-cgroup-off) on 1 node\n"
                + "  gpu02: Fix slurm-task-cgroup-off.\n"),
        arguments(Format.TEXT, "\n  gpu03: Case no-gpu: It leaks.\n"),
        arguments(Format.TEXT, "\n  In all gpu[05-09]. The JSON and the HTML have each fix.\n"),
        arguments(Format.TEXT, "gpu04: GPUs 1 x NVIDIA A100, where 3 nodes have 2 x NVIDIA A100"),
        arguments(Format.JSON, "\"hosts\": \"gpu[05-09]\""),
        arguments(Format.HTML, "title=\"gpu02: CRITICAL\""),
        arguments(Format.HTML, "<th>one-gpu</th>"),
        arguments(Format.JUNIT, "tests=\"9\" failures=\"2\" errors=\"5\" skipped=\"0\""),
        arguments(Format.PROMETHEUS, "gpu_audit_fleet_nodes{status=\"UNKNOWN\"} 5\n"),
        arguments(
            Format.PROMETHEUS,
            "{rule=\"unverified\",cause=\"unreachable\",status=\"UNKNOWN\"} 5\n"));
  }

  @ParameterizedTest
  @MethodSource("cases")
  void itShows(Format format, String text) {
    assertThat(new FleetFormats(fleet()).render(format, Style.PLAIN)).contains(text);
  }
}
