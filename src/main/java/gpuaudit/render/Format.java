package gpuaudit.render;

import gpuaudit.findings.Report;
import gpuaudit.text.Words;
import java.util.Arrays;
import java.util.Locale;
import java.util.Optional;
import java.util.function.Function;

/** The formats of a report, each with the extension that selects it. */
public enum Format {
  TEXT("txt", report -> TextReport.render(report, Style.PLAIN)),
  JSON("json", JsonReport::render),
  HTML("html", HtmlReport::render),
  JUNIT("xml", JunitReport::render),
  PROMETHEUS("prom", PrometheusReport::render);

  private final String extension;

  @SuppressWarnings("ImmutableEnumChecker") // each is a static method
  private final Function<Report, String> renderer;

  Format(String extension, Function<Report, String> renderer) {
    this.extension = extension;
    this.renderer = renderer;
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
    return renderer.apply(report);
  }

  @Override
  public String toString() {
    return Words.kebab(this);
  }
}
