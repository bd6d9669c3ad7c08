package gpuaudit.command.history;

import gpuaudit.command.options.OutputOptions;
import gpuaudit.model.finding.Status;
import gpuaudit.output.Format;
import gpuaudit.output.JsonReport;
import gpuaudit.output.Printable;
import gpuaudit.output.Style;
import java.io.IOException;
import java.io.PrintWriter;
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

  /** The exit code says only whether there is an answer. */
  @Override
  public Status status() {
    return history.answered() ? Status.OK : Status.UNKNOWN;
  }

  /** A quarter as JSON would take far more memory in one piece. */
  @Override
  public void print(Format format, Style style, PrintWriter out) {
    if (format == Format.JSON) {
      JsonReport.print(history, out);
    } else {
      Printable.super.print(format, style, out);
    }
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
