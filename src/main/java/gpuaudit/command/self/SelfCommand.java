package gpuaudit.command.self;

import gpuaudit.command.options.Terminal;
import gpuaudit.command.options.Timeout;
import gpuaudit.command.options.ViewFormat;
import gpuaudit.host.live.LiveHost;
import gpuaudit.host.live.OwnAccess;
import gpuaudit.output.JsonReport;
import java.io.IOException;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
    name = "self",
    description =
        "Inside a job or a container: show what this process was given, what it can open, and what"
            + " CUDA_VISIBLE_DEVICES selects. Needs no root.")
public final class SelfCommand implements Callable<Integer> {
  private final Terminal terminal;

  @Option(names = "--format", paramLabel = "text|json", description = "The default is text.")
  private ViewFormat format = ViewFormat.TEXT;

  @Mixin private Timeout timeout = new Timeout(30);

  public SelfCommand(Terminal terminal) {
    this.terminal = terminal;
  }

  @Override
  public Integer call() throws IOException {
    SelfReport report = SelfAudit.run(LiveHost.local(), OwnAccess::of, timeout.deadline());
    terminal.print(
        format == ViewFormat.JSON
            ? JsonReport.render(report)
            : SelfText.render(report, terminal.style()));
    return report.status().exitCode();
  }
}
