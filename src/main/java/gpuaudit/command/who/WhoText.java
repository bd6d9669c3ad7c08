package gpuaudit.command.who;

import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.Holder;
import gpuaudit.model.evidence.ProcessClass;
import gpuaudit.model.evidence.Use;
import gpuaudit.output.Page;
import gpuaudit.output.Style;
import gpuaudit.text.Times;
import gpuaudit.text.Words;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** The terminal output of {@code who}. */
public final class WhoText {
  /** A longer list of the site's own is printed once, and not again for each GPU. */
  private static final int REPEATED = 3;

  /** More GPUs than these get a table. */
  private static final int IN_DETAIL = 4;

  private WhoText() {}

  public static String render(Who who, Style style, boolean verbose) {
    List<GpuUse> uses = who.gpus();
    Page page = new Page();
    if (verbose || uses.size() <= IN_DETAIL) {
      details(page, who, style);
    } else {
      new WhoTable(page, who, style).write();
      page.blank();
    }
    who.unverified().forEach(finding -> page.wrapped("Note: ", finding.message()));
    return page.toString().stripTrailing() + "\n";
  }

  private static void details(Page page, Who who, Style style) {
    Map<List<String>, String> firstWith = new HashMap<>();
    for (GpuUse use : who.gpus()) {
      Gpu gpu = use.gpu();
      String own = use.jobsOwnNumber() == null ? "" : ", the job's own GPU " + use.jobsOwnNumber();
      String name = gpu.kind() + " " + gpu.label();
      page.wrapped(
          style.bold(name) + "  ", name.length() + 2, gpu.id() + ", " + gpu.ownNode() + own);
      list(page, "given to", use.givenTo(), "nobody");
      list(
          page,
          "open in",
          use.holders().stream()
              .map(holder -> mark(holder, use) + holder(holder, List.of(use), who))
              .toList(),
          "no process");
      List<String> others = parties(use, true);
      String earlier = others.size() > REPEATED ? firstWith.putIfAbsent(others, name) : null;
      List<String> could = new ArrayList<>(use.couldOpen());
      could.addAll(earlier == null ? others : List.of("outside jobs, the same as for " + earlier));
      List<String> unverified = new ArrayList<>(use.unverified());
      unverified.addAll(parties(use, false));
      list(
          page,
          "could open",
          could,
          unverified.isEmpty() ? "no other job or user" : "none that is known");
      if (!unverified.isEmpty()) {
        list(page, "unverified", unverified, "");
      }
      page.blank();
    }
  }

  private static String mark(Holder holder, GpuUse use) {
    return use.isIntruder(holder) ? "NOT GIVEN IT: " : "";
  }

  static List<String> parties(GpuUse use, boolean certain) {
    return use.alsoCouldOpen().stream()
        .filter(party -> party.certain() == certain)
        .map(party -> party.user() + ", in " + Words.some(party.names(), 3) + ": " + reason(party))
        .toList();
  }

  private static String reason(GpuUse.Party party) {
    return (party.kind() == ProcessClass.UNATTRIBUTED ? "unattributed" : "no finding")
        + ", as it "
        + party.why();
  }

  /** Nothing for a holder that is judged like any other. */
  private static String excuse(Holder holder, GpuUse use) {
    return use.holderClasses().stream()
        .filter(party -> party.pids().contains(holder.pid()) && !holder.ordinary())
        .map(
            party ->
                use.intruders().contains(holder.pid())
                    ? "; A FINDING, although it " + party.why()
                    : "; " + reason(party))
        .findFirst()
        .orElse("");
  }

  /** What the driver says that it does on these GPUs. */
  private static String activity(Holder holder, List<GpuUse> uses) {
    Use use = holder.use();
    if (holder.computesOnAny(uses.stream().map(each -> each.gpu().id()).toList())) {
      return ", computing";
    }
    return use == null ? "" : use.unknown() == null ? ", not computing" : ", perhaps computing";
  }

  /** {@code uses} are of the GPUs that it is shown under. */
  static String holder(Holder holder, List<GpuUse> uses, Who who) {
    GpuUse use =
        uses.stream()
            .filter(each -> each.intruders().contains(holder.pid()))
            .findFirst()
            .orElse(uses.get(0));
    boolean unattributed =
        use.holderClasses().stream()
            .anyMatch(
                party ->
                    party.kind() == ProcessClass.UNATTRIBUTED
                        && party.pids().contains(holder.pid()));
    String standing =
        holder.job() != null
            ? "job " + who.names().apply(holder.job())
            : holder.ordinary() || unattributed || use.intruders().contains(holder.pid())
                ? "OUTSIDE every job"
                : "a site service or staff";
    return "pid %s (%s)%s, user %s, %s, running since %s%s"
        .formatted(
            holder.pid(),
            holder.name(),
            activity(holder, uses),
            holder.user(),
            standing,
            Times.inUtc(holder.started()),
            excuse(holder, use));
  }

  private static void list(Page page, String label, List<String> items, String none) {
    String start = "  " + Page.pad(label, 12);
    for (String item : items.isEmpty() ? List.of(none) : items) {
      page.wrapped(start, start.length() + 2, item);
      start = " ".repeat(start.length());
    }
  }
}
