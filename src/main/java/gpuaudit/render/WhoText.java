package gpuaudit.render;

import gpuaudit.evidence.Gpu;
import gpuaudit.evidence.Holder;
import gpuaudit.findings.Finding;
import gpuaudit.findings.GpuUse;
import java.util.List;

/** The terminal output of {@code who}. */
public final class WhoText {
  private WhoText() {}

  /** {@code caveats} are the findings that say what could not be seen. */
  public static String render(List<GpuUse> uses, List<Finding> caveats, Style style) {
    Page page = new Page();
    for (GpuUse use : uses) {
      Gpu gpu = use.gpu();
      String own = use.jobsOwnNumber() == null ? "" : ", the job's own GPU " + use.jobsOwnNumber();
      String name = gpu.kind() + " " + gpu.label();
      page.wrapped(
          style.bold(name) + "  ", name.length() + 2, gpu.id() + ", " + gpu.ownNode() + own);
      list(page, "given to", use.givenTo(), "nobody");
      list(page, "open in", use.holders().stream().map(WhoText::holder).toList(), "no process");
      list(
          page,
          "could open",
          use.couldOpen(),
          use.unverified().isEmpty() ? "no other job or user" : "none that is known");
      if (!use.unverified().isEmpty()) {
        list(page, "unverified", use.unverified(), "");
      }
      page.blank();
    }
    caveats.forEach(finding -> page.wrapped("Note: ", finding.message()));
    return page.toString().stripTrailing() + "\n";
  }

  private static String holder(Holder holder) {
    String standing =
        holder.job() != null
            ? "job " + holder.job()
            : holder.ordinary() ? "OUTSIDE every job" : "a site service or staff";
    return "pid "
        + holder.pid()
        + " ("
        + holder.name()
        + "), user "
        + holder.user()
        + ", "
        + standing
        + ", running since "
        + holder.started();
  }

  private static void list(Page page, String label, List<String> items, String none) {
    String start = "  " + Page.pad(label, 12);
    for (String item : items.isEmpty() ? List.of(none) : items) {
      page.wrapped(start, start.length() + 2, item);
      start = " ".repeat(start.length());
    }
  }
}
