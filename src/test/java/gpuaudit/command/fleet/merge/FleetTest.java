package gpuaudit.command.fleet.merge;

import static gpuaudit.model.evidence.TestNode.gpus;
import static gpuaudit.model.evidence.TestNode.id;
import static gpuaudit.model.evidence.TestPlace.opens;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import gpuaudit.audit.rules.Unverified;
import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.Evidence;
import gpuaudit.model.evidence.Fix;
import gpuaudit.model.evidence.ProbeMode;
import gpuaudit.model.evidence.Problem;
import gpuaudit.model.evidence.TestNode;
import gpuaudit.model.finding.Finding;
import gpuaudit.model.finding.Status;
import gpuaudit.model.report.Report;
import gpuaudit.model.settings.Settings;
import gpuaudit.output.JsonReport;
import java.io.IOException;
import java.time.Instant;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

class FleetTest {

  private static FleetReport merge(NodeSummary... nodes) {
    return Fleet.merge(List.of(nodes), "0.1.0", Instant.parse("2027-01-12T09:30:00Z"));
  }

  private static NodeSummary node(String name, TestNode node) {
    return Fleet.summarise(name, node.report(name, Settings.DEFAULT));
  }

  /** A node that the fleet calls {@code name}, whose job has a finding with this fix. */
  private static NodeSummary fixing(String name, String host, int job, Cause cause, Fix fix) {
    Report idle = gpus(1).report(host, Settings.DEFAULT);
    List<Finding> findings = List.of(Unverified.of(new Problem(cause, id(job), "Why.", fix)));
    return Fleet.summarise(
        name,
        new Report(
            1,
            "0.1.0",
            idle.host(),
            idle.time(),
            0,
            Status.UNKNOWN,
            "",
            List.of(),
            findings,
            List.of(),
            List.of(),
            idle.evidence()));
  }

  private static NodeSummary asking(String name, int job) {
    return fixing(
        name,
        name,
        job,
        Cause.ALLOCATION_UNKNOWN,
        Fix.naming("Try `scontrol -d show job ", "" + job, "` here."));
  }

  /** {@code line} starts with NodeName= if it names the node. */
  private static NodeSummary adding(String name, String host, int job, String line) {
    String[] parts = line.split("[= ]", 3);
    return fixing(
        name,
        host,
        job,
        Cause.BAD_RECORD,
        parts[0].equals("NodeName")
            ? Fix.naming("Add `NodeName=", parts[1], " " + parts[2] + "`.")
            : Fix.of("Add `" + line + "`."));
  }

  static Stream<Arguments> statuses() {
    NodeSummary ok = node("n1", gpus(1).job("ana", "0", opens("0")));
    NodeSummary unknown = NodeSummary.unknown("n2", Cause.TIMED_OUT, "Late.", "Wait.");
    NodeSummary warning = node("n3", gpus(1).fault(Cause.PBS_DEVICES_OFF));
    return Stream.of(
        arguments(merge(), Status.UNKNOWN, "No report was found."),
        arguments(merge(ok), Status.OK, "1 node: 1 OK. 1 job verified."),
        arguments(merge(ok, unknown), Status.UNKNOWN, "2 nodes: 1 UNKNOWN, 1 OK. 1 job verified."),
        arguments(
            merge(unknown, warning),
            Status.WARNING,
            "2 nodes: 1 WARNING, 1 UNKNOWN. 0 jobs verified."));
  }

  @ParameterizedTest(name = "{2}")
  @MethodSource("statuses")
  void theWorstNodeSetsTheStatus(FleetReport fleet, Status status, String summary) {
    assertThat(fleet)
        .extracting(FleetReport::status, FleetReport::summary)
        .containsExactly(status, summary);
  }

  static Stream<Arguments> fixes() {
    return Stream.of(
        arguments("only the job differs", asking("n1", 7), asking("n2", 8), 1),
        arguments(
            "only the node differs",
            adding("n1", "n1", 7, "NodeName=n1 Count=4"),
            adding("n2", "n2", 7, "NodeName=n2 Count=4"),
            1),
        arguments(
            "the fleet has other names for them",
            adding("10.0.0.1", "n1.example", 7, "NodeName=n1 Count=10"),
            adding("n2-ib", "n2.example", 7, "NodeName=n2 Count=10"),
            1),
        arguments(
            "a number equals a job's id by chance",
            adding("n1", "n1", 4, "Gres=gpu:4"),
            adding("n2", "n2", 5, "Gres=gpu:4"),
            1),
        arguments(
            "the counts differ",
            adding("n1", "n1", 4, "Gres=gpu:4"),
            adding("n2", "n2", 8, "Gres=gpu:8"),
            2),
        arguments(
            "a name inside a longer word",
            adding("n1", "n1", 7, "Type=gen1"),
            adding("n2", "n2", 7, "Type=gen2"),
            2));
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("fixes")
  void fixesThatDifferOnlyInOwnNamesAreOne(
      String name, NodeSummary one, NodeSummary other, int fixes) {
    assertThat(merge(one, other).causes().get(0).fixes()).hasSize(fixes);
  }

  @Test
  void theFixesOfAFleetReportOfTheFirstReleaseMergeAsTheyDid() throws IOException {
    FleetReport fleet =
        merge(
            asking("n1", 7),
            asking("n2", 8),
            adding("n3", "n3", 7, "NodeName=n3 x"),
            adding("n4", "n4", 7, "NodeName=n4 x"));
    String old = JsonReport.render(fleet).replace("ownNames", "unread").replace("steps", "unknown");

    List<NodeSummary> nodes =
        SavedFleets.parseEither(old.getBytes(UTF_8), report -> List.of(), FleetReport::nodes);

    assertThat(merge(nodes.toArray(NodeSummary[]::new)).causes())
        .flatMap(FleetReport.SharedCause::fixes)
        .map(FleetReport.HostsFix::hosts)
        .containsExactly("n[1-2]", "n[3-4]");
  }

  @Test
  void aNodeKeepsOneOfEachKindOfFinding() {
    assertThat(node("n1", gpus(2).job("ana", "", opens("0")).job("bo", "", opens("1"))).causes())
        .map(NodeSummary.Entry::cause)
        .containsExactly("partial-policy");
  }

  @Test
  void aNodeThatLostAGpuStandsOutAmongItsPeers() {
    FleetReport fleet =
        merge(
            node("n10", gpus(1)),
            node("n9", gpus(2)),
            node("n9", gpus(2)).named("n8"),
            NodeSummary.unknown("n11", Cause.TIMED_OUT, "Late.", "Wait."));

    assertThat(fleet.nodes()).map(NodeSummary::name).containsExactly("n8", "n9", "n10", "n11");
    assertThat(fleet.oddities())
        .containsExactly(
            new FleetReport.Oddity("GPUs", "n10", "1 x NVIDIA A100", "2 x NVIDIA A100", 2));
  }

  @Test
  void aScanThatNeverCameToTheJobsClaimsNoScheduler() {
    Report idle = gpus(1).report();
    Evidence cutShort = Evidence.incomplete(ProbeMode.OPEN, idle.evidence().inventory(), List.of());
    Report report =
        new Report(
            1,
            "0.1.0",
            idle.host(),
            idle.time(),
            0,
            Status.UNKNOWN,
            "",
            List.of(),
            List.of(),
            List.of(),
            List.of(),
            cutShort);

    assertThat(Fleet.summarise("n1", report).facts()).containsOnlyKeys("kernel", "driver");
    assertThat(Fleet.summarise("n1", idle).facts())
        .containsEntry("scheduler", "slurm 24.05.1")
        .containsEntry("ConstrainDevices", "yes");
  }
}
