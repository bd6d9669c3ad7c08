package gpuaudit.command.demo;

import gpuaudit.command.options.OutputOptions;
import gpuaudit.command.options.Subcommand;
import gpuaudit.command.options.Terminal;
import gpuaudit.command.options.Timeout;
import gpuaudit.command.options.Verbose;
import gpuaudit.host.Host;
import gpuaudit.host.live.AtomicFile;
import gpuaudit.host.live.LiveHost;
import gpuaudit.model.report.Report;
import gpuaudit.output.JsonReport;
import gpuaudit.output.ReportFormats;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

@Command(
    name = "demo",
    footer = "%nExit codes: 0 if it found exactly what it staged.",
    description =
        "Stage a small faulty node, audit it and clean up. Needs no GPU and no scheduler.")
public final class DemoCommand implements Subcommand {

  @Mixin private OutputOptions output = new OutputOptions();
  @Mixin private Verbose verbose = new Verbose();
  @Mixin private Timeout timeout = new Timeout(30);

  @Override
  public int run(Terminal terminal) throws IOException {
    Host host = LiveHost.local();
    boolean live = host.auditor().root();
    terminal.say(
        live
            ? "staging a node with three jobs, two of them badly confined"
            : "not root, so this is a recorded report; run it with sudo to stage and audit a live"
                + " node");
    Report report =
        JsonReport.parse(live ? Demo.stageAndScan(host, timeout.deadline()) : Demo.recorded());

    AtomicFile.makeDirectory(Path.of("reports"));
    output.add("reports/demo.html");
    output.add("reports/demo.json");
    List<String> failures = output.write(ReportFormats.of(report, false));
    terminal.print(
        ReportFormats.of(report, verbose.isOn()).render(output.format(), terminal.style()));
    if (!failures.isEmpty()) {
      throw new IOException(String.join("; ", failures));
    }
    if (!Demo.showsExactlyWhatIsStaged(report)) {
      throw new IOException(
          "the audit did not find exactly what was staged; reports/demo.json has what it saw");
    }
    terminal.say(
        (live ? "it found exactly what was staged" : "that was a recorded report")
            + "; see reports/demo.html and reports/demo.json");
    return 0;
  }
}
