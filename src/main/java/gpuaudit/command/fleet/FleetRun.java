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
import gpuaudit.model.evidence.Cause;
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
public final class FleetRun {
  /** For logging in, on top of a node's own time. */
  static final long LOGIN_SECONDS = 10;

  /**
   * What to run where.
   *
   * @param selection the nodes, as nodeset takes them
   * @param command how a node's shell runs gpu-audit
   * @param acceptAs the user of an acceptance test; null for a scan
   * @param keep where to save each node's report
   */
  public record Plan(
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
  }

  /**
   * For nodes that are reached through the Helm chart's pods.
   *
   * @param options kubectl's
   * @param everyNode the selection only leaves nodes out
   * @param image that of an acceptance test's canaries; null for a scan
   */
  public record Kube(List<String> options, boolean everyNode, @Nullable String image) {}

  /** {@code allKept} is false if a node's report could not be saved. */
  public record Result(FleetReport report, boolean allKept) {}

  private final Host host;
  private final Plan plan;
  private final Route route;
  private final Progress progress;
  private final List<NodeSummary> nodes = new ArrayList<>();
  private boolean allKept = true;

  private FleetRun(Host host, Plan plan, Route route, Progress progress) {
    this.route = route;
    this.host = host;
    this.plan = plan;
    this.progress = progress;
  }

  public static Result run(Host host, Plan plan, Deadline deadline, Progress progress)
      throws IOException {
    Route route = Route.of(host, plan, deadline);
    if (plan.keep() != null) {
      AtomicFile.makeDirectory(plan.keep());
    }
    long left = Math.max(1, deadline.millisLeft() / 1000 - 1);
    long own =
        plan.nodeTimeout() != null
            ? Math.max(1, plan.nodeTimeout().toSeconds())
            : plan.accepts() ? left : 30;
    long whole = Math.min(own + LOGIN_SECONDS, left);
    FleetRun run = new FleetRun(host, plan, route, progress);
    route.cutOff().forEach(run::addSilent);
    route.run(
        host,
        plan,
        run.remoteCommand(Math.min(own, Math.max(1, whole - Math.min(LOGIN_SECONDS, whole / 4)))),
        whole,
        deadline,
        run::take);
    return new Result(Fleet.merge(run.nodes, Reports.version(), Reports.time(host)), run.allKept);
  }

  private String remoteCommand(long seconds) {
    String image = plan.kube() == null ? null : plan.kube().image();
    List<String> words = new ArrayList<>(List.of(plan.accepts() ? "accept" : "scan"));
    if (plan.acceptAs() != null) {
      words.add("--as=" + plan.acceptAs());
    }
    words.addAll(List.of("--format=json", "--probe=" + plan.probe(), "--timeout=" + seconds));
    if (image == null || plan.kube() == null) {
      words.addAll(plan.nodeArguments());
      return route.command(words);
    }
    words.add("--image=" + image);
    words.addAll(plan.kube().options());
    words.addAll(plan.nodeArguments());
    return route.command(words) + " --node=%h";
  }

  private void take(Clush.Reply reply) {
    String node = route.nodes().getOrDefault(reply.node(), reply.node());
    try {
      add(node, JsonReport.parse(reply.output().getBytes(UTF_8)), reply.output());
    } catch (IOException e) {
      addSilent(node, failure(route, reply, e));
    }
  }

  /** Kept too, so that a later `report DIR` does not take an older file for this node's state. */
  private void addSilent(String node, Problem why) {
    Report report = Reports.ofSilentNode(node, Reports.time(host), why);
    add(node, report, JsonReport.render(report));
  }

  private void add(String node, Report report, String json) {
    nodes.add(Fleet.summarise(node, report));
    progress.answered(node, report.status(), route.nodes().size() + route.cutOff().size());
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

  static Problem failure(Route route, Clush.Reply reply, IOException why) {
    if (route.byKubectl()
        && reply.outcome() != Clush.Outcome.TIMED_OUT
        && reply.output().isBlank()) {
      return Problem.onNode(
          Cause.UNREACHABLE,
          "Its gpu-audit pod could not be reached: " + reply.complaint() + ".",
          "Check that the node is ready, and that you may `kubectl exec` in that pod.");
    }
    return switch (reply.outcome()) {
      case FINISHED ->
          Problem.onNode(
              Cause.BAD_REPORT,
              "Its answer is no report: "
                  + (reply.output().isBlank() && !reply.complaint().isEmpty()
                      ? reply.complaint()
                      : Errors.reason(why))
                  + ".",
              "Check that gpu-audit is installed there, and that --command runs it.");
      case TIMED_OUT ->
          Problem.onNode(
              Cause.TIMED_OUT,
              "It did not answer in time.",
              "Look for a hung node or login, or raise --node-timeout and --timeout.");
      case FAILED ->
          Problem.onNode(
              Cause.UNREACHABLE,
              "It could not be reached: " + reply.complaint() + ".",
              "Check that clush can log in there.");
    };
  }
}
