package gpuaudit.command.explain;

import gpuaudit.output.Page;
import gpuaudit.output.Safe;
import gpuaudit.output.Style;

/** The terminal output of {@code explain}. */
public final class ExplainText {
  private ExplainText() {}

  public static String render(Walkthrough explanation, Style style) {
    Page page = new Page().wrapped("", explanation.title());
    for (Walkthrough.Section section : explanation.sections()) {
      page.blank().line(style.bold(Safe.cut(Safe.text(section.heading()), Page.WIDTH)));
      for (String line : section.lines()) {
        int indent = 2 + line.length() - line.stripLeading().length();
        if (line.stripLeading().startsWith("Fix: ")) {
          page.fix(" ".repeat(indent), indent + 2, line);
        } else {
          page.wrapped(" ".repeat(indent), indent + 2, line.stripLeading());
        }
      }
    }
    return page.toString();
  }
}
