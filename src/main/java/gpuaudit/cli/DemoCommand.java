package gpuaudit.cli;

import gpuaudit.demo.Demo;
import gpuaudit.host.HostFiles;
import gpuaudit.host.Self;
import gpuaudit.model.Report;
import gpuaudit.report.Format;
import gpuaudit.report.JsonReport;
import gpuaudit.report.TextReport;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

@Command(
    name = "demo",
    description =
        "Stage a small faulty node, audit it and clean up. Needs no GPU and no scheduler.")
final class DemoCommand implements Callable<Integer> {
  private final Terminal terminal;

  @Mixin private OutputOptions output = new OutputOptions();
  @Mixin private Timeout timeout = new Timeout(30);

  DemoCommand(Terminal terminal) {
    this.terminal = terminal;
  }

  @Override
  public Integer call() throws IOException {
    boolean live = Self.isRoot();
    terminal.say(
        live
            ? "staging a node with three jobs, two of them badly confined"
            : "not root, so this is a recorded report; run it with sudo to stage and audit a live"
                + " node");
    Report report =
        JsonReport.parse(live ? Demo.stageAndScan(timeout.deadline()) : Demo.recorded());

    HostFiles.makeDirectory(Path.of("reports"));
    output.add("reports/demo.html");
    output.add("reports/demo.json");
    List<String> failures = output.write(report);
    terminal.print(
        output.format() == Format.TEXT
            ? TextReport.render(report, terminal.style())
            : output.format().render(report));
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
