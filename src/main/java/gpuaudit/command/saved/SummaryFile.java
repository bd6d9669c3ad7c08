package gpuaudit.command.saved;

import static java.nio.charset.StandardCharsets.UTF_8;

import gpuaudit.host.Stat;
import gpuaudit.host.live.AtomicFile;
import gpuaudit.host.live.LocalFiles;
import gpuaudit.host.live.Ownership;
import gpuaudit.model.report.Report;
import gpuaudit.model.report.ReportSummary;
import gpuaudit.output.JsonReport;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Optional;

/**
 * The summary beside a saved report, for those who may not read the report. It is hidden and has
 * none of a report's fields at its top, so nothing takes it for one.
 *
 * @param reportModifiedMicros ties it to one writing of the report, which anyone can stat
 */
public record SummaryFile(int summaryFormat, long reportModifiedMicros, ReportSummary audit) {
  private static final int FORMAT = 1;
  private static final int SIZE_LIMIT = 1 << 20;

  /** {@code saved} is the state of {@code file}, just written with this ownership. */
  public static void write(Path file, Stat saved, Ownership ownership, Report report)
      throws IOException {
    SummaryFile summary = new SummaryFile(FORMAT, saved.modifiedMicros(), ReportSummary.of(report));
    Path beside = beside(file);
    AtomicFile.write(
        beside, JsonReport.render(summary).getBytes(UTF_8), ownership.ofStandIn(beside));
  }

  /** The summary of this report. Nothing if the one that is there is of another. */
  public static Optional<ReportSummary> read(Path named) throws IOException {
    Path file = LocalFiles.realPath(named).orElse(named);
    Path beside = beside(file);
    byte[] json = LocalFiles.bytes(beside, SIZE_LIMIT);
    Optional<Stat> report = LocalFiles.stat(file);
    long owner = LocalFiles.stat(beside).map(stat -> stat.mode().uid()).orElse(-1L);
    if (owner != 0 && report.filter(stat -> stat.mode().uid() == owner).isEmpty()) {
      throw new IOException(beside + ": not trusted, because it has another owner than the report");
    }
    SummaryFile summary = parse(beside, json);
    return report
        .filter(stat -> stat.modifiedMicros() == summary.reportModifiedMicros)
        .map(same -> summary.audit);
  }

  private static SummaryFile parse(Path file, byte[] json) throws IOException {
    try {
      SummaryFile summary = JsonReport.parseRecord(json, SummaryFile.class);
      if (summary.summaryFormat != FORMAT) {
        throw new IOException("this release reads only summaries of format " + FORMAT);
      }
      return summary;
    } catch (IOException e) {
      throw LocalFiles.failure(file, e);
    }
  }

  public static Path beside(Path report) {
    return report.resolveSibling("." + report.getFileName() + ".summary");
  }
}
