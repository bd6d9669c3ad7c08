package gpuaudit.command.capture;

import gpuaudit.audit.Scan;
import gpuaudit.audit.attribute.Scope;
import gpuaudit.command.options.AuditOptions;
import gpuaudit.command.options.HostOption;
import gpuaudit.command.options.ReplayOption;
import gpuaudit.command.options.Subcommand;
import gpuaudit.command.options.Terminal;
import gpuaudit.command.options.Timeout;
import gpuaudit.host.Deadline;
import gpuaudit.host.bundle.BundleFile;
import gpuaudit.model.evidence.ProbeMode;
import gpuaudit.model.finding.Status;
import gpuaudit.model.report.Report;
import gpuaudit.output.Format;
import gpuaudit.output.ReportFormats;
import gpuaudit.text.Errors;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Locale;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
    name = "capture",
    description =
        "Scan, and save all that the scan read as a bundle, which --replay audits on any machine.")
public final class CaptureCommand implements Subcommand {
  private static final Duration PATIENCE = Duration.ofSeconds(10);

  @Option(
      names = "--output",
      required = true,
      paramLabel = "FILE.zip",
      description = "Where to save the bundle. Only its owner can read it.")
  private Path file = Path.of("");

  @Option(
      names = "--redact",
      description = "Replace every name in the bundle that the audit does not read.")
  private boolean redact;

  @Option(
      names = "--format",
      paramLabel = "FORMAT",
      description = "For the scan's report, on standard output: as for scan.")
  private Format format = Format.TEXT;

  @Mixin private HostOption live = new HostOption();
  @Mixin private AuditOptions audit = new AuditOptions(ProbeMode.OPEN);
  @Mixin private Timeout timeout = new Timeout(60);

  @Override
  public int run(Terminal terminal) throws IOException {
    if (!file.toString().toLowerCase(Locale.ROOT).endsWith(".zip")) {
      throw new IOException("'" + file + "' must end in .zip");
    }
    Deadline deadline = timeout.deadline();
    ReplayOption.Node node = live.node();
    Capture capture =
        Capture.take(
            node.host(),
            audit.request(node, Scope.NODE, Scan.Detail.RULES_AND_HOST, deadline),
            redact,
            deadline);
    Report report = capture.report();
    capture.warnings().forEach(terminal::say);

    Status status = report.status();
    try {
      Deadline.in(PATIENCE).run("writing " + file, () -> BundleFile.write(file, capture.bundle()));
      terminal.say(
          "saved "
              + file
              + (redact
                  ? ""
                  : ", which names this host, its users and their jobs; --redact replaces those"));
    } catch (IOException e) {
      terminal.say("could not write " + Errors.reason(e));
      status = status.worse(Status.UNKNOWN);
    }
    terminal.print(ReportFormats.of(report, false).render(format, terminal.style()));
    return status.exitCode();
  }
}
