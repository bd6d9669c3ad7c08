package gpuaudit.output;

import gpuaudit.model.finding.Finding;
import gpuaudit.model.finding.Status;
import gpuaudit.text.Words;

/**
 * A finding as every renderer sees it, whether it comes from a node, a fleet, a diff or lint.
 *
 * @param fix empty if there is none to show
 */
public record FindingView(String rule, String cause, Status status, String message, String fix) {
  public static FindingView of(Finding finding) {
    return new FindingView(
        finding.rule().toString(),
        finding.cause().id(),
        finding.status(),
        finding.message(),
        finding.fix().toString());
  }

  /** "gpu-leak (no-policy)". */
  public String title() {
    return rule + " (" + cause + ")";
  }

  /** For where a finding has one line. */
  public String inOneLine() {
    return Words.sentences(cause + ": " + message, fix.isEmpty() ? "" : "Fix: " + fix);
  }

  /** Starts a paragraph with a tag such as CRITICAL. {@code where} follows the title. */
  public void writeHeading(Page page, Style style, String tag, String where) {
    page.blank()
        .wrapped(
            (status == Status.OK ? style.bold(tag) : style.paint(status, tag)) + " ",
            tag.length() + 1,
            title() + where);
  }

  public void writeFix(Page page, Style style) {
    if (!fix.isEmpty()) {
      page.fix("  " + style.bold("Fix:") + " ", 7, fix);
    }
  }
}
