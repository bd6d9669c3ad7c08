package gpuaudit.command.lint;

import gpuaudit.model.finding.LintFinding;
import gpuaudit.model.finding.Rule;
import gpuaudit.model.finding.Status;
import gpuaudit.output.FindingView;
import gpuaudit.output.Format;
import gpuaudit.output.JsonReport;
import gpuaudit.output.JunitReport;
import gpuaudit.output.Metrics;
import gpuaudit.output.Page;
import gpuaudit.output.Printable;
import gpuaudit.output.Safe;
import gpuaudit.output.Style;
import gpuaudit.output.Templates;
import gpuaudit.text.Words;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** The result of {@code lint} in each format. */
public record LintFormats(LintReport lint) implements Printable {
  /** A longer host range is left to the JSON. */
  private static final int WIDEST_RANGE = 400;

  @Override
  public Status status() {
    return lint.status();
  }

  @Override
  public boolean namesPeople() {
    return false;
  }

  @Override
  public String render(Format format, Style style) {
    return switch (format) {
      case TEXT -> text(style);
      case JSON -> JsonReport.render(lint);
      case HTML -> Templates.fill("lint.ftlh", Map.of("lint", lint));
      case JUNIT -> junit();
      case PROMETHEUS -> metrics();
    };
  }

  private String text(Style style) {
    Page page = Page.headed(lint.status(), lint.summary(), style);
    for (LintFinding item : lint.findings()) {
      FindingView view =
          new FindingView(
              item.rule().toString(),
              item.cause().id(),
              item.severity().status(),
              item.message(),
              item.fix());
      // As a compiler writes it, and never folded, so that editors and CI can link to the line.
      String rank = item.rule() == Rule.UNVERIFIED ? "error" : item.severity().toString();
      page.blank()
          .line(
              Safe.text(item.location())
                  + ": "
                  + style.paint(item.severity().status(), rank)
                  + ": "
                  + view.title());
      if (item.count() > 0) {
        String hosts = Safe.cut(item.hosts(), WIDEST_RANGE);
        page.wrapped("  ", 4, "On " + Words.count(item.count(), "node") + ": " + hosts);
      }
      page.wrapped("  ", item.message());
      view.writeFix(page, style);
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

  /** A test for each finding, or else one that passes. */
  private String junit() {
    List<JunitReport.Test> tests =
        lint.findings().stream()
            .map(
                item ->
                    new JunitReport.Test(
                        "findings",
                        item.location()
                            + " "
                            + item.cause()
                            + (item.count() == 0 ? "" : " on " + Safe.cut(item.hosts(), 60)),
                        item.severity().status() == Status.UNKNOWN ? "error" : "failure",
                        item.message(),
                        List.of(
                            item.location() + ": " + item.message(),
                            "Nodes: " + item.hosts(),
                            "Fix: " + item.fix())))
            .toList();
    return JunitReport.document(
        "lint",
        lint.time(),
        0,
        tests.isEmpty()
            ? List.of(new JunitReport.Test("findings", "configuration", "", "", List.of()))
            : tests);
  }

  private String metrics() {
    Map<String, Integer> byCause = new TreeMap<>();
    for (LintFinding item : lint.findings()) {
      String labels =
          Metrics.label("rule", item.rule()) + "," + Metrics.label("cause", item.cause());
      byCause.merge(labels, 1, Integer::sum);
    }
    return new Metrics()
        .gauge("lint_status", "0 OK, 1 WARNING, 3 UNKNOWN.", lint.status().exitCode())
        .gauge("lint_nodes", "Nodes with GPUs in the configuration.", lint.nodes())
        .gauges("lint_findings", "Findings, by rule and cause.", byCause)
        .toString();
  }
}
