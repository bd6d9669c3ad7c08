package gpuaudit.command.diff;

import gpuaudit.output.FindingView;
import gpuaudit.output.Page;
import gpuaudit.output.Style;
import gpuaudit.text.Words;
import java.util.List;
import java.util.Map;

/** The terminal output of {@code diff}. */
public final class DiffText {
  private DiffText() {}

  public static String render(Difference difference, Style style) {
    Page page = Page.headed(difference.status(), difference.summary(), style);
    for (Map.Entry<String, List<Difference.Item>> part :
        List.of(
            Map.entry("NEW", difference.added()),
            Map.entry("NOT CHECKED", difference.notChecked()),
            Map.entry("EXEMPTED", difference.exempted()),
            Map.entry("FIXED", difference.fixed()),
            Map.entry("UNCHANGED", difference.unchanged()))) {
      for (Difference.Item item : part.getValue()) {
        FindingView view = item.view();
        view.writeHeading(
            page,
            style,
            part.getKey(),
            (item.gpus().isEmpty() ? "" : " on " + Words.some(item.gpus(), 8))
                + (item.hosts() == null ? "" : " on " + item.hosts())
                + (item.waiverLapsed() ? ", whose waiver has lapsed" : ""));
        page.wrapped("  ", item.message());
        if (part.getKey().equals("NEW")) {
          view.writeFix(page, style);
        }
      }
    }
    if (!difference.changes().isEmpty()) {
      page.blank().line(style.bold("Changes"));
      for (Difference.Change change : difference.changes()) {
        String where = change.hosts() == null ? "" : change.hosts() + ": ";
        String values = shown(change.before()) + " -> " + shown(change.after());
        page.wrapped("  ", 4, where + change.fact() + ": " + values);
      }
    }
    difference.notes().forEach(note -> page.blank().wrapped("Note: ", note));
    return page.toString();
  }

  private static String shown(String value) {
    return value.isEmpty() ? "(none)" : value;
  }
}
