package gpuaudit.command.check;

import gpuaudit.audit.Scan;
import gpuaudit.command.check.SavedCheck.Result;
import gpuaudit.command.options.AuditOptions;
import gpuaudit.command.options.HostOption;
import gpuaudit.command.options.OutputOptions;
import gpuaudit.command.options.ReplayOption;
import gpuaudit.command.options.Subcommand;
import gpuaudit.command.options.Terminal;
import gpuaudit.command.options.Timeout;
import gpuaudit.host.Deadline;
import gpuaudit.host.Host;
import gpuaudit.host.live.LiveHost;
import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.ProbeMode;
import gpuaudit.model.finding.Status;
import gpuaudit.model.report.Report;
import gpuaudit.model.report.ReportSummary;
import gpuaudit.model.report.Upkeep;
import gpuaudit.output.Format;
import gpuaudit.output.PluginOutput;
import gpuaudit.output.PrometheusReport;
import gpuaudit.output.ReportFormats;
import gpuaudit.text.HostNames;
import gpuaudit.text.Words;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
    name = "check",
    description =
        "The same audit as a Nagios plugin. It remembers allocations between runs, and logs new and"
            + " cleared findings to syslog.")
public final class CheckCommand implements Subcommand {

  enum Passive {
    NAGIOS,
    NSCA
  }

  @Option(
      names = "--from",
      paramLabel = "FILE",
      description =
          "Don't audit; read a saved JSON report, or the summary beside it. Needs no root.")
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
      description =
          "The host in a passive result (default: the short host name), and that of a saved"
              + " report.")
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
  @Mixin private OutputOptions output = new OutputOptions(audit::reportGroup);
  @Mixin private Timeout timeout = new Timeout(8);

  @Override
  public int run(Terminal terminal) throws IOException {
    if (!(service + host).matches("[^;\\p{Cntrl}]+")
        || service.isEmpty()
        || (passive != null && (output.format() != Format.TEXT || "".equals(host)))) {
      throw new IOException(
          "--passive takes no --format, and a host or service name can't be empty or hold a"
              + " semicolon");
    }
    Deadline deadline = timeout.deadline();
    ReplayOption.Node node = live.node();

    Scan.Detail detail =
        output.showsEvidence() || verbose.length > 0 ? Scan.Detail.RULES : Scan.Detail.VERDICTS;
    Optional<Result> result =
        from == null
            ? audit.unattended(node, detail, !noCache, deadline, terminal).map(Result::of)
            : Optional.of(saved(node.host(), from, deadline));
    // The run that holds the lock owns the output files too.
    Result shown =
        result.orElseGet(
            () ->
                Result.failure(
                    node.host(),
                    Cause.ALREADY_RUNNING,
                    "An earlier check is still running.",
                    "If this lasts, look for a gpu-audit process that is stuck."));
    List<String> failures = result.map(this::write).orElse(List.of());
    failures.forEach(terminal::say);
    if (!failures.isEmpty() && shown.summary().status() == Status.OK) {
      shown =
          Result.failure(
              node.host(),
              Cause.NOT_WRITTEN,
              Words.capital(failures.get(0)) + ".",
              "Check the file's directory, and the free space.");
    }
    Optional<Upkeep.Critical> recent = recentCritical(shown.summary(), node.host());
    Status status = recent.isPresent() ? Status.WARNING : shown.summary().status();
    terminal.print(render(shown, status, recent));
    return status.exitCode();
  }

  /** A CRITICAL that came and went between two polls of a saved result. */
  private Optional<Upkeep.Critical> recentCritical(ReportSummary saved, Host node) {
    return Optional.ofNullable(saved.upkeep())
        .map(Upkeep::lastCritical)
        .filter(
            last ->
                from != null
                    && output.format() == Format.TEXT
                    && saved.status() != Status.CRITICAL
                    && last.isRecentAt(node.now()));
  }

  private Result saved(Host node, Path file, Deadline deadline) {
    Result saved =
        new SavedCheck(
                node,
                file,
                maxAge.duration(),
                name -> isMeant(name, node),
                verbose.length < 2 && output.isOnlyMetricsAndText())
            .read(deadline);
    return saved.report() != null || output.isOnlyMetricsAndText()
        ? saved
        : Result.failure(
            node,
            Cause.BAD_REPORT,
            file + ": Permission denied, and its summary gives only text and metrics.",
            "Set report-group in the config to a group of this user.");
  }

  /** A passive result carries the report's own host, so that one server can relay many nodes'. */
  private boolean isMeant(String name, Host node) {
    return (host == null ? passive != null : HostNames.same(name, host))
        || HostNames.same(name, node.auditor().hostName())
        || HostNames.same(name, LiveHost.local().auditor().hostName());
  }

  private List<String> write(Result result) {
    Report report = result.report();
    return report == null
        ? output.write(pluginText(result), PrometheusReport.render(result.summary()))
        : output.write(ReportFormats.of(report, false));
  }

  private String render(Result result, Status status, Optional<Upkeep.Critical> recent) {
    Report report = result.report();
    if (output.format() != Format.TEXT) {
      return report == null
          ? PrometheusReport.render(result.summary())
          : output.format().render(report);
    }
    String text =
        recent
            .map(last -> PluginOutput.lingering(result.summary(), last))
            .orElseGet(() -> pluginText(result));
    if (passive == null) {
      return text;
    }

    String name =
        host == null
            ? HostNames.withoutDomain(result.summary().host()).replaceAll("[^\\w-]", "_")
            : host;
    return passive == Passive.NSCA
        ? PluginOutput.asNsca(name, service, status, text)
        : PluginOutput.asCommand(name, service, status, text, LiveHost.local().now());
  }

  private String pluginText(Result result) {
    Report report = result.report();
    return report == null
        ? PluginOutput.render(
            result.summary(), result.caveat(), String.valueOf(from), verbose.length)
        : PluginOutput.render(report, result.caveat(), verbose.length);
  }
}
