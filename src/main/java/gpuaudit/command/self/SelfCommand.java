package gpuaudit.command.self;

import gpuaudit.command.options.Subcommand;
import gpuaudit.command.options.Terminal;
import gpuaudit.command.options.Timeout;
import gpuaudit.command.options.ViewOption;
import gpuaudit.host.live.LiveHost;
import gpuaudit.host.live.OwnAccess;
import java.io.IOException;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

@Command(
    name = "self",
    description =
        "Inside a job or a container: show what this process was given, what it can open, and what"
            + " CUDA_VISIBLE_DEVICES selects. Needs no root.")
public final class SelfCommand implements Subcommand {

  @Mixin private ViewOption view = new ViewOption();

  @Mixin private Timeout timeout = new Timeout(30);

  @Override
  public int run(Terminal terminal) throws IOException {
    SelfReport report = SelfAudit.run(LiveHost.local(), OwnAccess::of, timeout.deadline());
    view.print(report, style -> SelfText.render(report, style), terminal);
    return report.status().exitCode();
  }
}
