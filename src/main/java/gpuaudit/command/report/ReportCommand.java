package gpuaudit.command.report;

import gpuaudit.audit.Reports;
import gpuaudit.command.fleet.merge.Fleet;
import gpuaudit.command.fleet.merge.FleetFormats;
import gpuaudit.command.fleet.merge.FleetReport;
import gpuaudit.command.fleet.merge.NodeSummary;
import gpuaudit.command.fleet.merge.SavedFleets;
import gpuaudit.command.options.OutputOptions;
import gpuaudit.command.options.Subcommand;
import gpuaudit.command.options.Terminal;
import gpuaudit.command.options.Verbose;
import gpuaudit.command.saved.Age;
import gpuaudit.command.saved.SavedReports;
import gpuaudit.host.live.LiveHost;
import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.Problem;
import gpuaudit.output.ReportFormats;
import gpuaudit.text.Errors;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

@Command(
    name = "report",
    description =
        "Render saved JSON reports. Several, or a directory, make a fleet report. Needs no root.")
public final class ReportCommand implements Subcommand {

  @Parameters(
      arity = "1..*",
      paramLabel = "FILE",
      description = "A report, a fleet report, or a directory of them.")
  private List<Path> named = new ArrayList<>();

  @Mixin private OutputOptions output = new OutputOptions();
  @Mixin private Verbose verbose = new Verbose();

  @Override
  public int run(Terminal terminal) throws IOException {
    List<Path> files = SavedReports.files(named);
    Instant now = LiveHost.local().now();
    if (files.size() != 1 || !files.equals(named)) {
      List<NodeSummary> nodes = SavedFleets.summaries(files, terminal::say);
      FleetReport fleet = Fleet.merge(nodes, Reports.version(), Reports.time(LiveHost.local()));
      return output.emit(new FleetFormats(SavedFleets.aged(fleet, now)), terminal);
    }
    try {
      return SavedFleets.readEither(
          files.get(0),
          report -> output.emit(ReportFormats.of(Age.noted(report, now), verbose.isOn()), terminal),
          fleet -> output.emit(new FleetFormats(SavedFleets.aged(fleet, now)), terminal));
    } catch (IOException e) {
      String message = Errors.reason(e);
      terminal.say(message);
      return output.emit(
          Reports.ofFailure(
              LiveHost.local(), Problem.onNode(Cause.BAD_REPORT, message + ".", SavedReports.FIX)),
          terminal);
    }
  }
}
