package gpuaudit.cli;

import gpuaudit.attribute.Scope;
import gpuaudit.evidence.Cause;
import gpuaudit.evidence.ProbeMode;
import gpuaudit.evidence.Problem;
import gpuaudit.findings.Report;
import gpuaudit.findings.Status;
import gpuaudit.host.Deadline;
import gpuaudit.host.live.LiveHost;
import gpuaudit.monitor.Monitor;
import gpuaudit.monitor.SavedCheck;
import gpuaudit.render.Format;
import gpuaudit.render.PluginOutput;
import gpuaudit.scan.Reports;
import gpuaudit.scan.Scan;
import gpuaudit.text.Words;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
    name = "check",
    description =
        "The same audit as a Nagios plugin. It remembers allocations between runs, and logs new and"
            + " cleared findings to syslog.")
final class CheckCommand implements Callable<Integer> {

  enum Passive {
    NAGIOS,
    NSCA
  }

  private final Terminal terminal;

  @Option(
      names = "--from",
      paramLabel = "FILE",
      description = "Don't audit; read a saved JSON report. Needs no root.")
  private @Nullable Path from;

  @Option(
      names = "--max-age",
      paramLabel = "TIME",
      converter = Timeout.Converter.class,
      description = "A saved report older than this is UNKNOWN (default 15m).")
  private Timeout.Span maxAge = new Timeout.Span(Duration.ofMinutes(15));

  @Option(
      names = {"-v", "--verbose"},
      description = "Add the fix; twice, every finding; three times, the evidence.")
  private boolean[] verbose = new boolean[0];

  @Option(
      names = "--passive",
      paramLabel = "nagios|nsca",
      description = "Print a passive result, for the command file or for send_nsca.")
  private @Nullable Passive passive;

  @Option(
      names = {"-H", "--hostname"},
      paramLabel = "NAME",
      description = "The host in a passive result (default: the short host name).")
  private @Nullable String host;

  @Option(
      names = "--service",
      paramLabel = "NAME",
      description = "The service in a passive result (default ${DEFAULT-VALUE}).")
  private String service = "gpu-audit";

  @Option(names = "--no-cache", description = "Ask the scheduler about every job, as scan does.")
  private boolean noCache;

  @Mixin private HostOption live = new HostOption();
  @Mixin private AuditOptions audit = new AuditOptions(ProbeMode.ACCESS);
  @Mixin private OutputOptions output = new OutputOptions();
  @Mixin private Timeout timeout = new Timeout(8);

  CheckCommand(Terminal terminal) {
    this.terminal = terminal;
  }

  @Override
  public Integer call() throws IOException {
    if (!(service + host).matches("[^;\\p{Cntrl}]+")
        || service.isEmpty()
        || (passive != null && output.format() != Format.TEXT)) {
      throw new IOException(
          "--passive takes no --format, and a host or service name can't be empty or hold \";\"");
    }
    Deadline deadline = timeout.deadline();
    ReplayOption.Node node = live.node();

    Optional<Report> result =
        from == null
            ? audit(node, deadline)
            : Optional.of(SavedCheck.read(node.host(), from, maxAge.duration(), deadline));
    // The run that holds the lock owns the output files too.
    Report report =
        result.orElseGet(
            () ->
                Reports.ofFailure(
                    node.host(),
                    Problem.onNode(
                        Cause.ALREADY_RUNNING,
                        "An earlier check is still running.",
                        "If this lasts, look for a gpu-audit process that is stuck.")));
    List<String> failures = result.isPresent() ? output.write(report) : List.of();
    failures.forEach(terminal::say);
    if (!failures.isEmpty() && report.status() == Status.OK) {
      report =
          Reports.ofFailure(
              node.host(),
              Problem.onNode(
                  Cause.NOT_WRITTEN,
                  Words.capital(failures.get(0)) + ".",
                  "Check the file's directory, and the free space."));
    }
    terminal.print(
        output.format() == Format.TEXT ? pluginText(report) : output.format().render(report));
    return report.status().exitCode();
  }

  private String pluginText(Report report) {
    String text = PluginOutput.render(report, verbose.length);
    String name =
        host == null
            ? report.host().name().replaceFirst("\\..*", "").replaceAll("[^\\w-]", "_")
            : host;
    return passive == null
        ? text
        : passive == Passive.NSCA
            ? PluginOutput.asNsca(name, service, report.status(), text)
            : PluginOutput.asCommand(name, service, report.status(), text, LiveHost.local().now());
  }

  private Optional<Report> audit(ReplayOption.Node node, Deadline deadline) {
    try {
      return Monitor.run(
          node.host(),
          audit.request(
              node,
              Scope.NODE,
              output.showsEvidence() || verbose.length > 0
                  ? Scan.Detail.RULES
                  : Scan.Detail.VERDICTS,
              deadline),
          !noCache,
          deadline,
          terminal::say);
    } catch (IOException e) {
      return Optional.of(AuditOptions.badConfig(node.host(), e));
    }
  }
}
