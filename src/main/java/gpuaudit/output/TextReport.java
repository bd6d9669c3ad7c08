package gpuaudit.output;

import gpuaudit.model.evidence.Evidence;
import gpuaudit.model.report.Report;
import gpuaudit.model.report.TestCase;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** The report for a terminal: the verdict first, then the matrix, then the findings. */
public final class TextReport {
  private TextReport() {}

  public static String render(Report report, Style style) {
    return render(report, style, false);
  }

  /** {@code verbose} spells out every finding, where otherwise each cause comes once. */
  public static String render(Report report, Style style, boolean verbose) {
    Page page = Page.headed(report.status(), report.summary(), style);
    page.wrapped("", facts(report));
    Stream.of(Accounts.line(report), report.age())
        .filter(line -> line != null && !line.isEmpty())
        .forEach(line -> page.wrapped("", line));
    if (!report.cases().isEmpty()) {
      page.blank();
      report.cases().forEach(each -> testCase(page, each, style));
    }
    if (!report.jobs().isEmpty()) {
      TextMatrix.draw(page.blank(), report, style);
    }
    new FindingsText(page, report, style, verbose).write();
    if (!report.notes().isEmpty()) {
      page.blank();
      report.notes().forEach(note -> page.wrapped("Note: ", note.text()));
    }
    return page.toString();
  }

  private static String facts(Report report) {
    Evidence evidence = report.evidence();
    List<String> facts = new ArrayList<>(List.of(evidence.inventory().size()));
    facts.addAll(Headline.schedulers(report));
    facts.add(evidence.coversJobs() ? "cgroup " + evidence.cgroups() : "");
    facts.add(Headline.method(report));
    facts.add(Headline.seconds(report));
    facts.removeIf(String::isEmpty);
    return report.host().name() + ": " + String.join(", ", facts);
  }

  private static void testCase(Page page, TestCase each, Style style) {
    String result = each.result().name();
    String label =
        (each.result() == TestCase.Result.SKIPPED
                ? result
                : style.paint(each.result().status(), result))
            + " ".repeat(9 - result.length());
    page.wrapped(
        label,
        9,
        each.name()
            + (each.cause() == null ? "" : " (" + each.cause() + ")")
            + ": "
            + each.message());
  }
}
