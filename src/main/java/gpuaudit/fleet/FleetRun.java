package gpuaudit.fleet;

import static java.nio.charset.StandardCharsets.UTF_8;

import gpuaudit.compare.Fleet;
import gpuaudit.evidence.Cause;
import gpuaudit.evidence.ProbeMode;
import gpuaudit.evidence.Problem;
import gpuaudit.findings.FleetReport;
import gpuaudit.findings.NodeSummary;
import gpuaudit.findings.Report;
import gpuaudit.host.Budget;
import gpuaudit.host.Deadline;
import gpuaudit.host.Host;
import gpuaudit.host.live.AtomicFile;
import gpuaudit.host.live.LocalFiles;
import gpuaudit.render.JsonReport;
import gpuaudit.scan.Reports;
import gpuaudit.text.Errors;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Runs the audit on many nodes, and merges what they answer. */
public final class FleetRun {
  /** For logging in, on top of a node's own time. */
  private static final long LOGIN_SECONDS = 10;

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
      @Nullable Path keep) {}

  /** {@code allKept} is false if a node's report could not be saved. */
  public record Result(FleetReport report, boolean allKept) {}

  private final Host host;
  private final Plan plan;
  private final Progress progress;
  private final List<NodeSummary> nodes = new ArrayList<>();
  private boolean allKept = true;

  private FleetRun(Host host, Plan plan, Progress progress) {
    this.host = host;
    this.plan = plan;
    this.progress = progress;
  }

  public static Result run(Host host, Plan plan, Deadline deadline, Progress progress)
      throws IOException {
    List<String> names = Clush.nodes(host, plan.selection(), Budget.NODE_LIST.of(deadline));
    if (names.isEmpty()) {
      throw new IOException("that selects no node");
    }
    if (plan.keep() != null) {
      LocalFiles.makeDirectory(plan.keep());
    }
    long left = Math.max(1, deadline.millisLeft() / 1000 - 1);
    long own =
        plan.nodeTimeout() != null
            ? Math.max(1, plan.nodeTimeout().toSeconds())
            : plan.acceptAs() != null ? left : 30;
    long whole = Math.min(own + LOGIN_SECONDS, left);
    FleetRun run = new FleetRun(host, plan, progress);
    Clush.run(
        host,
        names,
        Stream.concat(Stream.of("--command_timeout=" + whole), plan.clushOptions().stream())
            .toList(),
        run.remoteCommand(Math.min(own, Math.max(1, whole - Math.min(LOGIN_SECONDS, whole / 4)))),
        deadline,
        reply -> run.take(reply, names.size()));
    return new Result(Fleet.merge(run.nodes, Reports.version(), Reports.time(host)), run.allKept);
  }

  private String remoteCommand(long seconds) {
    Stream<String> verb =
        plan.acceptAs() == null
            ? Stream.of("scan")
            : Stream.of("accept", "--as=" + plan.acceptAs());
    return Stream.of(
            verb,
            Stream.of("--format=json", "--probe=" + plan.probe(), "--timeout=" + seconds),
            plan.nodeArguments().stream())
        .flatMap(Function.identity())
        .map(word -> word.matches("[\\w=./,-]+") ? word : "'" + word.replace("'", "'\\''") + "'")
        .collect(Collectors.joining(" ", plan.command() + " ", ""));
  }

  private void take(Clush.Reply reply, int total) {
    Report report;
    String json = reply.output();
    try {
      report = JsonReport.parse(json.getBytes(UTF_8));
    } catch (IOException e) {
      // Kept too, so that a later `report DIR` does not take an older file for this node's state.
      report = Reports.ofSilentNode(reply.node(), Reports.time(host), failure(reply, e));
      json = JsonReport.render(report);
    }
    nodes.add(Fleet.summarise(reply.node(), report));
    progress.answered(reply.node(), report.status(), total);
    try {
      if (plan.keep() != null) {
        AtomicFile.write(
            plan.keep().resolve(reply.node().replace('/', '_') + ".json"), json, "rw-r--r--");
      }
    } catch (IOException e) {
      allKept = false;
      progress.complain("could not write " + Errors.reason(e));
    }
  }

  private static Problem failure(Clush.Reply reply, IOException why) {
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
