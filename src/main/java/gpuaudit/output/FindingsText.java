package gpuaudit.output;

import gpuaudit.model.evidence.Fix;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.GpuId;
import gpuaudit.model.finding.EvidenceLine;
import gpuaudit.model.finding.Finding;
import gpuaudit.model.finding.Rule;
import gpuaudit.model.finding.Status;
import gpuaudit.model.finding.Waiver;
import gpuaudit.model.report.Report;
import gpuaudit.text.Lists;
import gpuaudit.text.Words;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;

/**
 * A report's findings for a terminal. Each cause comes once, with what is wrong, one piece of
 * evidence, who else has it, and the fix.
 */
final class FindingsText {
  /** Of a cause's fixes, and of its findings that the matrix does not show, so many are given. */
  private static final int SHOWN = 3;

  private final Page page;
  private final Report report;
  private final Style style;
  private final boolean verbose;
  private boolean shortened;

  FindingsText(Page page, Report report, Style style, boolean verbose) {
    this.page = page;
    this.report = report;
    this.style = style;
    this.verbose = verbose;
  }

  void write() {
    Function<Finding, List<?>> key =
        first -> Arrays.asList(first.rule(), first.cause(), first.waiver());
    Lists.grouped(FindingGroup.of(report), key.compose(FindingGroup::first))
        .values()
        .forEach(this::cause);
    if (shortened) {
      page.blank().line("-v shows every finding, with all its evidence.");
    }
  }

  /** The groups have one cause, and differ in their fixes. */
  private void cause(List<FindingGroup> groups) {
    Finding first = groups.get(0).first();
    FindingView.of(first)
        .writeHeading(page, style, groups.get(0).rank().toUpperCase(Locale.ROOT), "");
    Waiver waiver = first.waiver();
    if (waiver != null) {
      page.wrapped("  Waived: ", "until " + waiver.expires() + ": " + waiver.reason());
    }
    if (verbose) {
      groups.forEach(this::inFull);
    } else {
      inBrief(groups);
    }
  }

  private void inFull(FindingGroup group) {
    for (Finding finding : group.findings()) {
      page.wrapped("  ", finding.message());
      finding.evidence().forEach(line -> page.wrapped("    ", 6, line.toString()));
    }
    FindingView.of(group.first()).writeFix(page, style);
  }

  private void inBrief(List<FindingGroup> groups) {
    List<Finding> all = groups.stream().flatMap(group -> group.findings().stream()).toList();
    // The matrix has a row for each job, but none for a process or for the node's own troubles.
    Finding lead = groups.get(0).first();
    boolean inMatrix = lead.job() != null && lead.rule() != Rule.FOREIGN_HOLDER;
    List<Finding> shown =
        inMatrix || lead.status() == Status.OK
            ? groups.get(0).findings().stream()
                .sorted(Comparator.comparing(finding -> finding.exposes().isEmpty()))
                .limit(1)
                .toList()
            : all.subList(0, all.size() > SHOWN + 1 ? SHOWN : all.size());
    page.wrapped("  ", shown.get(0).message());
    if (lead.status() != Status.OK) {
      oneOfEachKind(shown.get(0).evidence())
          .forEach(line -> page.wrapped("    ", 6, line.toString()));
    }
    shown.stream()
        .map(Finding::message)
        .distinct()
        .skip(1)
        .forEach(message -> page.wrapped("  ", message));
    List<Finding> rest = new ArrayList<>(all);
    shown.forEach(rest::remove);
    if (!rest.isEmpty()) {
      page.wrapped("  ", "The same for " + subjects(rest) + ".");
    }
    shortened |= all.size() > 1;
    fixes(groups);
  }

  /** A later fix has only what it adds to those before it, such as another line to exempt. */
  private void fixes(List<FindingGroup> groups) {
    Fix said = groups.get(0).first().fix();
    FindingView.of(groups.get(0).first()).writeFix(page, style);
    for (FindingGroup group : groups.subList(1, Math.min(groups.size(), SHOWN + 1))) {
      Fix more = group.first().fix().without(said);
      said = said.then(more);
      boolean named = group.first().job() != null || group.first().user() != null;
      if (!more.isEmpty()) {
        page.fix("       ", 7, (named ? "For " + subjects(group.findings()) + ": " : "") + more);
      }
    }
    if (groups.size() > SHOWN + 1) {
      page.line("       (and the fixes for " + (groups.size() - SHOWN - 1) + " more)");
    }
  }

  /** The first line from each source, as far as the evidence is about the first place. */
  private List<EvidenceLine> oneOfEachKind(List<EvidenceLine> evidence) {
    Map<String, EvidenceLine> bySource = new LinkedHashMap<>();
    for (EvidenceLine line : evidence) {
      if (bySource.putIfAbsent(line.source(), line) != null) {
        shortened = true;
        if (line.source().equals(EvidenceLine.PLACE)) {
          break;
        }
      }
    }
    return List.copyOf(bySource.values());
  }

  /** Names each finding by its job, or else its user, or else its GPUs. */
  private String subjects(List<Finding> findings) {
    Set<String> names = new LinkedHashSet<>();
    Set<GpuId> gpus = new LinkedHashSet<>();
    int nameless = 0;
    for (Finding finding : findings) {
      if (finding.job() != null) {
        names.add("job " + report.nameOf(finding.job()));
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
