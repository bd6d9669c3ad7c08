package gpuaudit.output;

import gpuaudit.model.report.Report;
import gpuaudit.model.report.ReportSummary;
import gpuaudit.text.Words;
import java.util.Arrays;
import java.util.Locale;
import java.util.Optional;

/** The formats of a report, each with the extension that selects it. */
public enum Format {
  TEXT("txt"),
  JSON("json"),
  HTML("html"),
  JUNIT("xml"),
  PROMETHEUS("prom");

  private final String extension;

  Format(String extension) {
    this.extension = extension;
  }

  public static Optional<Format> ofFile(String name) {
    return Arrays.stream(values())
        .filter(format -> name.toLowerCase(Locale.ROOT).endsWith("." + format.extension))
        .findFirst();
  }

  public String extension() {
    return extension;
  }

  public String render(Report report) {
    return switch (this) {
      case TEXT -> TextReport.render(report, Style.PLAIN);
      case JSON -> JsonReport.render(report);
      case HTML -> HtmlReport.render(report);
      case JUNIT -> JunitReport.render(report);
      case PROMETHEUS -> PrometheusReport.render(ReportSummary.of(report));
    };
  }

  @Override
  public String toString() {
    return Words.kebab(this);
  }
}
