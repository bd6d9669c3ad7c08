package gpuaudit.command.fleet;

import static java.nio.charset.StandardCharsets.UTF_8;

import gpuaudit.audit.Reports;
import gpuaudit.command.fleet.merge.Fleet;
import gpuaudit.command.fleet.merge.FleetReport;
import gpuaudit.command.fleet.merge.NodeSummary;
import gpuaudit.command.saved.Recheck;
import gpuaudit.command.saved.SummaryFile;
import gpuaudit.host.Deadline;
import gpuaudit.host.Host;
import gpuaudit.host.Stat;
import gpuaudit.host.live.AtomicFile;
import gpuaudit.host.live.Ownership;
import gpuaudit.model.evidence.ProbeMode;
import gpuaudit.model.evidence.Problem;
import gpuaudit.model.report.Report;
import gpuaudit.output.JsonReport;
import gpuaudit.text.Errors;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Runs the audit on many nodes, and merges what they answer. */
final class FleetRun {
  /**
   * What to run where.
   *
   * @param selection the nodes, as nodeset takes them
   * @param command how a node's shell runs gpu-audit
   * @param acceptAs the user of an acceptance test; null for a scan
   * @param keep where to save each node's report
   */
  record Plan(
      List<String> selection,
      List<String> clushOptions,
      String command,
      ProbeMode probe,
      @Nullable Duration nodeTimeout,
      @Nullable String acceptAs,
      List<String> nodeArguments,
      @Nullable Path keep,
      @Nullable Kube kube) {
    boolean accepts() {
      return acceptAs != null || (kube != null && kube.image() != null);
    }

    long nodeSeconds(long byDefault) {
      return nodeTimeout == null ? byDefault : Math.max(1, nodeTimeout.toSeconds());
    }
  }

  /**
   * For nodes that are reached through the Helm chart's pods.
   *
   * @param options kubectl's
   * @param everyNode the selection only leaves nodes out
   * @param image that of an acceptance test's canaries; null for a scan
   */
  record Kube(List<String> options, boolean everyNode, @Nullable String image) {}

  /** {@code allKept} is false if a node's report could not be saved. */
  record Result(FleetReport report, boolean allKept) {}

  private final Host host;
  private final Plan plan;
  private final Progress progress;
  private final int total;
  private final List<NodeSummary> nodes = new ArrayList<>();
  private boolean allKept = true;

  private FleetRun(Host host, Plan plan, Progress progress, int total) {
    this.host = host;
    this.plan = plan;
    this.progress = progress;
    this.total = total;
  }

  static Result run(Host host, Plan plan, Deadline deadline, Progress progress) throws IOException {
    FleetNodes fleet = FleetNodes.of(host, plan, deadline);
    Route route = fleet.route();
    if (plan.keep() != null) {
      AtomicFile.makeDirectory(plan.keep());
    }
    long left = Math.max(1, deadline.millisLeft() / 1000 - 1);
    long own = plan.nodeSeconds(plan.accepts() ? left : 30);
    long whole = Math.min(own + FleetNodes.LOGIN_SECONDS, left);
    long login = Math.min(FleetNodes.LOGIN_SECONDS, whole / 4);
    FleetRun run = new FleetRun(host, plan, progress, route.nodes().size() + route.cutOff().size());
    fleet.run(
        run.remoteCommand(route, Math.min(own, Math.max(1, whole - login))),
        whole,
        deadline,
        (node, json) -> run.add(node, JsonReport.parse(json.getBytes(UTF_8)), json),
        run::addSilent);
    return new Result(Fleet.merge(run.nodes, Reports.version(), Reports.time(host)), run.allKept);
  }

  private String remoteCommand(Route route, long seconds) {
    List<String> words = new ArrayList<>(List.of(plan.accepts() ? "accept" : "scan"));
    if (plan.acceptAs() != null) {
      words.add("--as=" + plan.acceptAs());
    }
    words.addAll(List.of("--format=json", "--probe=" + plan.probe(), "--timeout=" + seconds));
    if (plan.kube() == null || plan.kube().image() == null) {
      words.addAll(plan.nodeArguments());
      return route.command(words);
    }
    words.add("--image=" + plan.kube().image());
    words.addAll(plan.kube().options());
    words.addAll(plan.nodeArguments());
    return route.command(words) + " --node=%h";
  }

  /** Kept too, so that a later `report DIR` does not take an older file for this node's state. */
  private void addSilent(String node, Problem why) {
    Report report = Reports.ofSilentNode(node, Reports.time(host), why);
    add(node, report, JsonReport.render(report));
  }

  private void add(String node, Report report, String json) {
    nodes.add(Fleet.summarise(node, report));
    progress.answered(node, report.status(), total);
    try {
      if (plan.keep() != null) {
        Path file = plan.keep().resolve(node.replace('/', '_') + ".json");
        Ownership ownership = Ownership.ofPrivate(file, null);
        Stat saved = AtomicFile.write(file, json.getBytes(UTF_8), ownership);
        SummaryFile.write(file, saved, ownership, Recheck.of(report));
      }
    } catch (IOException e) {
      allKept = false;
      progress.complain("could not write " + Errors.reason(e));
    }
  }
}
