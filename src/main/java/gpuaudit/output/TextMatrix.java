package gpuaudit.output;

import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.finding.Status;
import gpuaudit.model.report.JobResult;
import gpuaudit.model.report.Report;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Collectors;

/** Draws the job-by-GPU matrix: a column per GPU, and one character per MIG instance. */
final class TextMatrix {
  private static final int NARROWEST_LABEL = 16;
  private static final int WIDEST_LABEL = 32;
  private static final int VERDICT = "  unverified".length();

  private TextMatrix() {}

  static void draw(Page page, Report report, Style style) {
    // Cards that don't fit beside each other go into further bands below.

    List<List<Gpu>> inBand = new ArrayList<>();
    for (List<Gpu> card : report.evidence().inventory().cards()) {
      if (!inBand.isEmpty()
          && width(inBand) + width(List.of(card)) > Page.WIDTH - NARROWEST_LABEL) {
        drawBand(page, report, inBand, style);
        page.blank();
        inBand.clear();
      }
      inBand.add(card);
    }
    drawBand(page, report, inBand, style);
    page.blank()
        .wrapped(
            "",
            MatrixCell.usedIn(report).stream()
                .map(cell -> cell.letter() + " " + cell.meaning())
                .collect(Collectors.joining("   ")));
  }

  private static int width(List<List<Gpu>> cards) {
    return cards.stream().mapToInt(card -> 1 + Math.max(2, card.size())).sum();
  }

  private static void drawBand(Page page, Report report, List<List<Gpu>> cards, Style style) {
    int free = Page.WIDTH - width(cards);
    boolean withVerdict = free >= NARROWEST_LABEL + VERDICT;
    int longest =
        report.jobs().stream().mapToInt(job -> label(job, report).length()).max().orElse(0);
    int labelWidth =
        Math.max(
            NARROWEST_LABEL,
            Math.min(Math.min(longest + 1, WIDEST_LABEL), free - (withVerdict ? VERDICT : 0)));

    String numbers = row(cards, card -> Page.pad(String.valueOf(card.get(0).index()), card.size()));
    page.line(style.bold((Page.pad("JOB", labelWidth - 3) + "GPU" + numbers).stripTrailing()));
    // Each instance's GI is written downwards, tens above units.
    for (int digit : List.of(10, 1)) {
      if (cards.stream().flatMap(List::stream).anyMatch(gpu -> !giDigit(gpu, digit).isBlank())) {
        page.line(
            Page.pad("", labelWidth - 6)
                + (digit == 10
                    ? "      "
                    : report.evidence().inventory().migCount() > 0 ? "MIG GI" : "  PART")
                + cells(cards, gpu -> giDigit(gpu, digit)));
      }
    }
    for (JobResult job : report.jobs()) {
      String label = label(job, report);
      if (Safe.text(report.nameOf(job.id())).length() > labelWidth) {
        page.wrapped("", label); // a cut id would be no use
        label = "";
      }
      String cells = cells(cards, gpu -> paint(MatrixCell.of(job, gpu), style));
      Status status =
          job.verdict() == JobResult.Verdict.LEAKING
              ? Status.CRITICAL
              : job.verdict() == JobResult.Verdict.ISOLATED ? Status.OK : Status.UNKNOWN;
      page.line(
          Page.pad(
                  label.length() > labelWidth ? Safe.text(report.nameOf(job.id())) : label,
                  labelWidth)
              + cells
              + (withVerdict ? "  " + style.paint(status, job.verdict().toString()) : ""));
    }
  }

  private static String cells(List<List<Gpu>> cards, Function<Gpu, String> cell) {
    return row(cards, card -> card.stream().map(cell).collect(Collectors.joining()));
  }

  /** {@code column} gives one character for each unit of a card. */
  private static String row(List<List<Gpu>> cards, Function<List<Gpu>, String> column) {
    return cards.stream()
        .map(
            card -> {
              String text = column.apply(card);
              return " " + text + (card.size() == 1 && !text.matches("\\d\\d+") ? " " : "");
            })
        .collect(Collectors.joining());
  }

  private static String giDigit(Gpu gpu, int digit) {
    Integer part = gpu.part();
    return part == null || (digit == 10 && part < 10) ? " " : String.valueOf(part / digit % 10);
  }

  private static String paint(MatrixCell cell, Style style) {
    return cell == MatrixCell.DENIED ? cell.letter() : style.paint(cell.status(), cell.letter());
  }

  private static String label(JobResult job, Report report) {
    return Safe.text(report.nameOf(job.id()) + " " + job.user());
  }
}
