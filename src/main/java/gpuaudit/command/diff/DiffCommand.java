package gpuaudit.command.diff;

import gpuaudit.command.fleet.merge.SavedFleets;
import gpuaudit.command.options.Terminal;
import gpuaudit.command.options.ViewFormat;
import gpuaudit.host.live.LiveHost;
import gpuaudit.model.report.Report;
import gpuaudit.output.JsonReport;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Instant;
import java.util.Optional;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "diff",
    description =
        "Show what changed between two saved reports or fleets. Only what is new decides the exit"
            + " code.")
public final class DiffCommand implements Callable<Integer> {
  private final Terminal terminal;

  @Parameters(
      index = "0",
      paramLabel = "OLD",
      description = "The earlier JSON report, fleet report, or directory of reports.")
  private Path old = Path.of("");

  @Parameters(index = "1", paramLabel = "NEW", description = "The later one.")
  private Path now = Path.of("");

  @Option(names = "--format", paramLabel = "text|json", description = "The default is text.")
  private ViewFormat format = ViewFormat.TEXT;

  public DiffCommand(Terminal terminal) {
    this.terminal = terminal;
  }

  @Override
  public Integer call() throws IOException {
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
    terminal.print(
        format == ViewFormat.JSON
            ? JsonReport.render(difference)
            : DiffText.render(difference, terminal.style()));
    return difference.status().exitCode();
  }
}
