package gpuaudit.command.diff;

import gpuaudit.command.fleet.merge.SavedFleets;
import gpuaudit.command.options.Subcommand;
import gpuaudit.command.options.Terminal;
import gpuaudit.command.options.ViewOption;
import gpuaudit.host.live.LiveHost;
import gpuaudit.model.report.Report;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Instant;
import java.util.Optional;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

@Command(
    name = "diff",
    description =
        "Show what changed between two saved reports or fleets. Only what is new decides the exit"
            + " code.")
public final class DiffCommand implements Subcommand {

  @Parameters(
      index = "0",
      paramLabel = "OLD",
      description = "The earlier JSON report, fleet report, or directory of reports.")
  private Path old = Path.of("");

  @Parameters(index = "1", paramLabel = "NEW", description = "The later one.")
  private Path now = Path.of("");

  @Mixin private ViewOption view = new ViewOption();

  @Override
  public int run(Terminal terminal) throws IOException {
    Instant today = LiveHost.local().now();
    Optional<Report> before = SavedFleets.ifOneNode(old);
    Optional<Report> after = before.isPresent() ? SavedFleets.ifOneNode(now) : Optional.empty();
    Difference difference =
        before.isPresent() && after.isPresent()
            ? Diff.between(before.get(), after.get(), today)
            : FleetDiff.between(
                SavedFleets.fleet(old, terminal::say),
                SavedFleets.fleet(now, terminal::say),
                today);
    view.print(difference, style -> DiffText.render(difference, style), terminal);
    return difference.status().exitCode();
  }
}
