package gpuaudit.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import gpuaudit.audit.Reports;
import gpuaudit.compare.Fleet;
import gpuaudit.fleet.Clush;
import gpuaudit.host.AtomicFile;
import gpuaudit.host.Deadline;
import gpuaudit.host.HostFiles;
import gpuaudit.host.Self;
import gpuaudit.model.FleetReport;
import gpuaudit.model.NodeSummary;
import gpuaudit.model.ProbeMode;
import gpuaudit.model.Problem;
import gpuaudit.model.Report;
import gpuaudit.model.Status;
import gpuaudit.report.JsonReport;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
    name = "fleet",
    description = "Run the audit on many nodes through ClusterShell, and merge the results.")
final class FleetCommand implements Callable<Integer> {
  /** For logging in, on top of a node's own time. */
  private static final long LOGIN_SECONDS = 10;

  private final Terminal terminal;
  private final List<NodeSummary> nodes = new ArrayList<>();
  private boolean allKept = true;

  @Mixin private ClushOptions clush = new ClushOptions();

  @Option(
      names = "--command",
      paramLabel = "COMMAND",
      description =
          "How a node's shell runs gpu-audit, such as 'sudo -n gpu-audit' (default"
              + " ${DEFAULT-VALUE}).")
  private String command = "gpu-audit";

  @Option(
      names = "--probe",
      paramLabel = "open|access|none",
      description = "As for scan (default ${DEFAULT-VALUE}).")
  private ProbeMode probe = ProbeMode.ACCESS;

  @Option(
      names = "--node-timeout",
      paramLabel = "SECONDS",
      converter = Timeout.Converter.class,
      description =
          "Each node's own --timeout (default 30, or with --accept all the time there is).")
  private Timeout.@Nullable Span nodeTimeout;

  @Option(names = "--accept", description = "Run the acceptance test on each node. Needs --as.")
  private boolean accept;

  @Option(names = "--as", paramLabel = "USER", description = "As for accept.")
  private @Nullable String user;

  @Option(
      names = "--node-arg",
      paramLabel = "ARG",
      description =
          "One more argument for each node's command, such as --node-arg=--reservation=burn-in.")
  private List<String> nodeArguments = new ArrayList<>();

  @Option(
      names = "--keep",
      paramLabel = "DIR",
      description = "Save each node's report there, as NODE.json.")
  private @Nullable Path keep;

  @Mixin private OutputOptions output = new OutputOptions();
  @Mixin private Timeout timeout = new Timeout(600);

  FleetCommand(Terminal terminal) {
    this.terminal = terminal;
  }

  @Override
  public Integer call() throws IOException {
    if (accept != (user != null)) {
      throw new IOException("--accept and --as USER go together");
    }
    Deadline deadline = timeout.deadline();
    List<String> names = Clush.nodes(clush.selection(), deadline.share(0.5));
    if (names.isEmpty()) {
      throw new IOException("that selects no node");
    }
    if (keep != null) {
      HostFiles.makeDirectory(keep);
    }
    long left = Math.max(1, deadline.millisLeft() / 1000 - 1);
    long own =
        nodeTimeout != null ? Math.max(1, nodeTimeout.duration().toSeconds()) : accept ? left : 30;
    long whole = Math.min(own + LOGIN_SECONDS, left);
    Clush.run(
        names,
        clush.options(whole),
        remoteCommand(Math.min(own, Math.max(1, whole - Math.min(LOGIN_SECONDS, whole / 4)))),
        deadline,
        reply -> take(reply, names.size()));
    FleetReport fleet = Fleet.merge(nodes, Self.version(), Reports.now());
    int code = output.emit(fleet, terminal);
    return allKept || code != 0 ? code : Status.UNKNOWN.exitCode();
  }

  private String remoteCommand(long seconds) {
    Stream<String> verb = accept ? Stream.of("accept", "--as=" + user) : Stream.of("scan");
    return Stream.of(
            verb,
            Stream.of("--format=json", "--probe=" + probe, "--timeout=" + seconds),
            nodeArguments.stream())
        .flatMap(Function.identity())
        .map(word -> word.matches("[\\w=./,-]+") ? word : "'" + word.replace("'", "'\\''") + "'")
        .collect(Collectors.joining(" ", command + " ", ""));
  }

  private void take(Clush.Reply reply, int total) {
    Report report;
    String json = reply.output();
    try {
      report = JsonReport.parse(json.getBytes(UTF_8));
    } catch (IOException e) {
      // Kept too, so that a later `report DIR` does not take an older file for this node's state.
      report = Reports.ofSilentNode(reply.node(), failure(reply, e));
      json = JsonReport.render(report);
    }
    nodes.add(Fleet.summarise(reply.node(), report));
    if (report.status() != Status.OK || nodes.size() % Math.max(1, total / 10) == 0) {
      terminal.say(nodes.size() + "/" + total + " " + reply.node() + ": " + report.status());
    }
    try {
      if (keep != null) {
        AtomicFile.write(keep.resolve(reply.node().replace('/', '_') + ".json"), json, "rw-r--r--");
      }
    } catch (IOException e) {
      allKept = false;
      terminal.say("could not write " + HostFiles.reason(e));
    }
  }

  private static Problem failure(Clush.Reply reply, IOException why) {
    if (reply.finished()) {
      return Problem.onNode(
          "bad-report",
          "Its answer is no report: "
              + (reply.output().isBlank() && !reply.complaint().isEmpty()
                  ? reply.complaint()
                  : HostFiles.reason(why))
              + ".",
          "Check that gpu-audit is installed there, and that --command runs it.");
    }
    return reply.complaint().contains("timeout")
        ? Problem.onNode(
            "timed-out",
            "It did not answer in time.",
            "Look for a hung node or login, or raise --node-timeout and --timeout.")
        : Problem.onNode(
            "unreachable",
            "It could not be reached: " + reply.complaint() + ".",
            "Check that clush can log in there.");
  }
}
