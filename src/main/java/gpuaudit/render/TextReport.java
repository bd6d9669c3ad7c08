package gpuaudit.render;

import gpuaudit.evidence.Evidence;
import gpuaudit.evidence.Gpu;
import gpuaudit.evidence.GpuId;
import gpuaudit.findings.Finding;
import gpuaudit.findings.Report;
import gpuaudit.findings.Status;
import gpuaudit.findings.TestCase;
import gpuaudit.findings.Waiver;
import gpuaudit.text.Words;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.stream.Stream;

/** The report for a terminal: the verdict first, then the matrix, then the findings. */
public final class TextReport {
  /** Of findings that are alike, this many are spelled out. JSON and HTML have them all. */
  private static final int SHOWN = 3;

  private TextReport() {}

  public static String render(Report report, Style style) {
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
    FindingGroup.of(report).forEach(group -> findings(page.blank(), group, report, style));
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

  private static void findings(Page page, FindingGroup group, Report report, Style style) {
    Finding first = group.first();
    String rank = group.rank().toUpperCase(Locale.ROOT);
    page.wrapped(
        (first.status() == Status.OK ? style.bold(rank) : style.paint(first.status(), rank)) + " ",
        rank.length() + 1,
        first.rule() + " (" + first.cause() + ")");
    List<Finding> all = group.findings();
    int shown = all.size() > SHOWN + 1 ? SHOWN : all.size();
    for (Finding finding : all.subList(0, first.status() == Status.OK ? 1 : shown)) {
      page.wrapped("  ", finding.message());
      if (first.status() != Status.OK) {
        finding.evidence().forEach(line -> page.wrapped("    ", 6, line));
      }
    }
    List<Finding> rest = all.subList(first.status() == Status.OK ? 1 : shown, all.size());
    if (!rest.isEmpty()) {
      page.wrapped("  ", "The same for " + subjects(rest, report) + ".");
    }
    Waiver waiver = first.waiver();
    if (waiver != null) {
      page.wrapped("  Waived: ", "until " + waiver.expires() + ": " + waiver.reason());
    }
    page.fix("  " + style.bold("Fix:") + " ", 7, first.fix());
  }

  /** Names each finding by its job, or else its user, or else its GPUs. */
  private static String subjects(List<Finding> findings, Report report) {
    Set<String> names = new LinkedHashSet<>();
    Set<GpuId> gpus = new LinkedHashSet<>();
    int nameless = 0;
    for (Finding finding : findings) {
      if (finding.job() != null) {
        names.add(report.nameOf(finding.job()));
      } else if (finding.user() != null) {
        names.add(finding.user());
      } else if (!finding.gpus().isEmpty()) {
        gpus.addAll(finding.gpus());
      } else {
        nameless++;
      }
    }
    List<Gpu> known = report.evidence().inventory().withIds(gpus);
    if (!known.isEmpty()) {
      names.add(Gpu.describe(known));
    }
    known.forEach(gpu -> gpus.remove(gpu.id()));
    gpus.forEach(id -> names.add(id.toString()));
    if (nameless > 0) {
      names.add(nameless + " more");
    }
    return Words.list(names);
  }
}
