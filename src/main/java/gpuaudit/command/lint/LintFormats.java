package gpuaudit.command.lint;

import gpuaudit.model.finding.Rule;
import gpuaudit.output.Format;
import gpuaudit.output.JsonReport;
import gpuaudit.output.JunitReport;
import gpuaudit.output.Page;
import gpuaudit.output.PrometheusReport;
import gpuaudit.output.Safe;
import gpuaudit.output.Style;
import gpuaudit.output.Templates;
import gpuaudit.text.Words;
import java.util.Map;

/** The result of {@code lint} in each format. */
public final class LintFormats {
  /** A longer host range is left to the JSON. */
  private static final int WIDEST_RANGE = 400;

  private LintFormats() {}

  public static String render(LintReport lint, Format format, Style style) {
    return switch (format) {
      case TEXT -> text(lint, style);
      case JSON -> JsonReport.render(lint);
      case HTML -> Templates.fill("lint.ftlh", Map.of("lint", lint));
      case JUNIT -> JunitReport.render(lint);
      case PROMETHEUS -> PrometheusReport.render(lint);
    };
  }

  private static String text(LintReport lint, Style style) {
    Page page = Page.headed(lint.status(), lint.summary(), style);
    for (LintReport.Item item : lint.findings()) {
      // As a compiler writes it, and never folded, so that editors and CI can link to the line.
      String rank = item.rule() == Rule.UNVERIFIED ? "error" : item.severity().toString();
      page.blank()
          .line(
              Safe.text(item.location())
                  + ": "
                  + style.paint(item.severity().status(), rank)
                  + ": "
                  + item.rule()
                  + " ("
                  + item.cause()
                  + ")");
      if (item.count() > 0) {
        page.wrapped(
            "  ",
            4,
            "On "
                + Words.count(item.count(), "node")
                + ": "
                + Safe.cut(item.hosts(), WIDEST_RANGE));
      }
      page.wrapped("  ", item.message()).fix("  " + style.bold("Fix:") + " ", 7, item.fix());
    }
    if (lint.findings().stream().anyMatch(item -> !item.edits().isEmpty())) {
      page.blank().line("--patch prints these edits as a diff.");
    }
    if (!lint.notes().isEmpty()) {
      page.blank();
      lint.notes().forEach(note -> page.wrapped("Note: ", note));
    }
    return page.toString();
  }
}
