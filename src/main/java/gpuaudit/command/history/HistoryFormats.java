package gpuaudit.command.history;

import gpuaudit.command.options.OutputOptions;
import gpuaudit.model.finding.Status;
import gpuaudit.output.Format;
import gpuaudit.output.JsonReport;
import gpuaudit.output.Printable;
import gpuaudit.output.Style;
import java.io.IOException;
import java.time.ZoneId;

/** The answer of {@code history} in each of its formats, with the times of the reader's zone. */
public record HistoryFormats(HistoryReport history, ZoneId zone, boolean verbose)
    implements Printable {
  /** So that another format is refused before the work is done. */
  public static void check(OutputOptions output) throws IOException {
    if (output.writes(Format.JUNIT) || output.writes(Format.PROMETHEUS)) {
      throw new IOException("the history comes as text, json or html");
    }
  }

  @Override
  public Status status() {
    return history.status();
  }

  @Override
  public String render(Format format, Style style) {
    return switch (format) {
      case JSON -> JsonReport.render(history);
      case HTML -> HistoryPage.render(history, zone);
      default -> HistoryText.render(history, zone, style, verbose);
    };
  }
}
