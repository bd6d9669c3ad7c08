package gpuaudit.output;

import gpuaudit.model.finding.Status;
import gpuaudit.model.report.Report;
import java.io.PrintWriter;
import java.util.function.Function;

/**
 * A node's report in each format.
 *
 * @param text what a terminal shows of it
 */
public record ReportFormats(Report report, Function<Style, String> text) implements Printable {
  public static ReportFormats of(Report report, boolean verbose) {
    return new ReportFormats(report, style -> TextReport.render(report, style, verbose));
  }

  @Override
  public Status status() {
    return report.status();
  }

  @Override
  public String render(Format format, Style style) {
    return format == Format.TEXT ? text.apply(style) : format.render(report);
  }

  @Override
  public void print(Format format, Style style, PrintWriter out) {
    if (format == Format.JSON) {
      JsonReport.print(report, out);
    } else {
      Printable.super.print(format, style, out);
    }
  }
}
