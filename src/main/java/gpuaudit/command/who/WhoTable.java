package gpuaudit.command.who;

import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.Holder;
import gpuaudit.output.Page;
import gpuaudit.output.Style;
import gpuaudit.text.Words;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;

/** {@code who} for many GPUs: a row for each, and then everyone else once, with their GPUs. */
final class WhoTable {
  private static final int LABEL = 9;
  private static final int WIDEST_OWNER = 34;

  /** The most entries under each heading, and the most jobs in one entry. */
  private static final int SHOWN = 8;

  private final Page page;
  private final Who answer;
  private final List<GpuUse> uses;
  private final Style style;

  WhoTable(Page page, Who answer, Style style) {
    this.page = page;
    this.answer = answer;
    uses = answer.gpus();
    this.style = style;
  }

  void write() {
    int longest = uses.stream().mapToInt(use -> owners(use).length()).max().orElse(0);
    int width = Math.max("GIVEN TO".length(), Math.min(longest, WIDEST_OWNER));
    page.line(style.bold(Page.pad("GPU", LABEL) + Page.pad("GIVEN TO", width) + "  OPEN IN"));
    for (GpuUse use : uses) {
      page.wrapped(
          Page.pad(use.gpu().label() + " ", LABEL),
          Page.pad(owners(use), width) + "  " + holders(use));
    }
    section("Open in processes that were not given it", otherHolders());
    section("Could also open", others(GpuUse::couldOpen, true));
    section("Unverified", others(GpuUse::unverified, false));
    page.blank().line("Name a GPU to see its details, or add -v to see everything.");
  }

  private static String owners(GpuUse use) {
    return (use.givenTo().isEmpty() ? "nobody" : Words.some(use.givenTo(), 2))
        + (use.jobsOwnNumber() == null ? "" : ", as its GPU " + use.jobsOwnNumber());
  }

  private static String holders(GpuUse use) {
    List<Holder> own = use.holders().stream().filter(use::isOwner).toList();
    long intruders = use.holders().stream().filter(use::isIntruder).count();
    int site = use.holders().size() - own.size() - (int) intruders;
    List<String> parts = new ArrayList<>();
    if (!own.isEmpty()) {
      parts.add(
          (own.size() > 1
                  ? own.size() + " of its own"
                  : "pid " + own.get(0).pid() + " (" + own.get(0).name() + ")")
              + (own.stream().anyMatch(holder -> holder.computesOn().contains(use.gpu().id()))
                  ? ", computing"
                  : ""));
    }
    parts.add(intruders == 0 ? "" : Words.count(intruders, "intruder"));
    parts.add(site == 0 ? "" : site + (site == 1 ? " other" : " others"));
    parts.removeIf(String::isEmpty);
    return parts.isEmpty() ? "no process" : String.join(", ", parts);
  }

  /** The site's own come last, so that they never crowd out an intruder. */
  private List<String> otherHolders() {
    return appearances(GpuUse::strangers).entrySet().stream()
        .sorted(
            Comparator.comparing(
                each -> each.getValue().stream().noneMatch(use -> use.isIntruder(each.getKey()))))
        .map(
            each ->
                names(each.getValue())
                    + ": "
                    + WhoText.holder(each.getKey(), each.getValue(), answer))
        .toList();
  }

  private List<String> others(Function<GpuUse, List<String>> judged, boolean certain) {
    Map<String, List<String>> byGpus = new LinkedHashMap<>();
    appearances(judged)
        .forEach(
            (who, its) -> {
              long own = uses.stream().filter(use -> use.givenTo().contains(who)).count();
              String gpus = own > 0 && own + its.size() == uses.size() ? "All others" : names(its);
              byGpus.computeIfAbsent(gpus, first -> new ArrayList<>()).add(who);
            });
    List<String> entries = new ArrayList<>();
    byGpus.forEach((gpus, who) -> entries.add(gpus + ": " + Words.some(who, SHOWN)));
    appearances(use -> WhoText.parties(use, certain))
        .forEach((party, its) -> entries.add(names(its) + ": " + party));
    return entries;
  }

  /** For each entry of any GPU's list, the GPUs whose lists have it. */
  private <T> Map<T, List<GpuUse>> appearances(Function<GpuUse, List<T>> list) {
    Map<T, List<GpuUse>> found = new LinkedHashMap<>();
    for (GpuUse use : uses) {
      list.apply(use)
          .forEach(who -> found.computeIfAbsent(who, first -> new ArrayList<>()).add(use));
    }
    return found;
  }

  private String names(List<GpuUse> some) {
    return some.size() == uses.size()
        ? "All"
        : Gpu.describe(some.stream().map(GpuUse::gpu).toList());
  }

  private void section(String heading, List<String> entries) {
    if (!entries.isEmpty()) {
      page.blank().line(style.bold(heading));
      entries.stream().limit(SHOWN).forEach(entry -> page.wrapped("  ", 4, entry));
      if (entries.size() > SHOWN) {
        page.line("  and " + (entries.size() - SHOWN) + " more");
      }
    }
  }
}
