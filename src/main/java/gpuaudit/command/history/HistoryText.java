package gpuaudit.command.history;

import gpuaudit.output.Page;
import gpuaudit.output.Safe;
import gpuaudit.output.Style;
import gpuaudit.text.Words;
import java.time.ZoneId;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;

/** The history for a terminal: whoever had another's GPU open comes first, then each job. */
public final class HistoryText {
  /** Of each list, the latest so many are shown unless all are asked for. */
  private static final int SHOWN = 12;

  /** Of more jobs than these, each gets one line. */
  private static final int IN_DETAIL = 4;

  private final Page page;
  private final Timeline timeline;
  private final TimelineWords words;
  private final Style style;
  private final boolean verbose;

  private HistoryText(Page page, Timeline timeline, ZoneId zone, Style style, boolean verbose) {
    this.page = page;
    this.timeline = timeline;
    this.words = new TimelineWords(timeline, zone);
    this.style = style;
    this.verbose = verbose;
  }

  public static String render(HistoryReport report, ZoneId zone, Style style, boolean verbose) {
    Page page = new Page().wrapped("", report.summary());
    report
        .hosts()
        .forEach(timeline -> new HistoryText(page, timeline, zone, style, verbose).write());
    if (!report.problems().isEmpty()) {
      page.blank();
      report.problems().forEach(problem -> page.wrapped("Not read: ", problem));
    }
    return page.toString();
  }

  private void write() {
    page.blank().wrapped("", 2, timeline.host() + ": " + words.header(timeline));
    section("Had another's GPU open", holders(Timeline.Relation.FOREIGN), words::holder);
    if (timeline.jobs().size() <= IN_DETAIL) {
      timeline.jobs().forEach(this::job);
    } else {
      section("Jobs", timeline.jobs(), run -> TimelineWords.title(run) + ": " + words.run(run));
    }
    section("Findings", timeline.findings(), words::finding);
    section("Others who had a GPU open", holders(Timeline.Relation.OTHER), words::holder);
    if (verbose) {
      section("Jobs' own processes", holders(Timeline.Relation.OWN), words::holder);
    }
    section("Nobody was looking", timeline.gaps(), words::period);
  }

  private List<Timeline.Holding> holders(Timeline.Relation standing) {
    return timeline.holders().stream().filter(holder -> holder.standing() == standing).toList();
  }

  private void job(Timeline.Run run) {
    page.blank()
        .line(style.bold(Safe.cut(Safe.text(TimelineWords.title(run)), Page.WIDTH)))
        .wrapped("  ", 4, words.run(run) + ".");
    List<Timeline.Holding> others =
        timeline.holders().stream()
            .filter(holder -> !run.id().equals(holder.job()) && run.concerns(holder))
            .toList();
    List<Timeline.Holding> intruders =
        others.stream().filter(holder -> holder.standing() == Timeline.Relation.FOREIGN).toList();
    String its = "its " + Words.plural(run.gpus().size(), "GPU");
    if (!intruders.isEmpty()) {
      List<String> computing =
          names(intruders.stream().filter(holder -> holder.computes() != null));
      List<String> holding =
          names(intruders.stream()).stream().filter(name -> !computing.contains(name)).toList();
      page.wrapped(
          "  ",
          4,
          Words.sentences(
              computing.isEmpty()
                  ? ""
                  : "Meanwhile " + Words.some(computing, 3) + " computed on " + its + ".",
              holding.isEmpty()
                  ? ""
                  : "Meanwhile " + Words.some(holding, 3) + " had " + its + " open."));
    } else if (!run.gpus().isEmpty()) {
      page.wrapped(
          "  ",
          4,
          others.isEmpty()
              ? "No audit saw an intruder on " + its + "."
              : "Others had " + its + " open, which was no finding.");
    }
  }

  private static List<String> names(Stream<Timeline.Holding> holders) {
    return holders
        .map(holder -> "pid " + holder.pid() + " of user " + holder.user())
        .distinct()
        .toList();
  }

  private <T> void section(String heading, List<T> items, Function<T, String> sentence) {
    if (!items.isEmpty()) {
      int skipped = verbose ? 0 : Math.max(0, items.size() - SHOWN);
      page.blank()
          .line(
              style.bold(heading)
                  + (skipped == 0
                      ? ""
                      : " (the last " + SHOWN + " of " + items.size() + "; -v shows all)"));
      items.stream().skip(skipped).forEach(item -> page.wrapped("  ", 4, sentence.apply(item)));
    }
  }
}
