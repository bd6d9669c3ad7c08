package gpuaudit.command.history;

import gpuaudit.command.history.summary.Exposure;
import gpuaudit.command.history.summary.SummaryTables;
import gpuaudit.command.history.summary.SummaryText;
import gpuaudit.command.history.timeline.Timeline;
import gpuaudit.model.evidence.JobId;
import gpuaudit.output.Page;
import gpuaudit.output.Safe;
import gpuaudit.output.Style;
import gpuaudit.text.Words;
import java.time.ZoneId;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Collectors;

/**
 * The history for a terminal: coverage and incidents come first, then each node's intruders and
 * jobs.
 */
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
    report.problems().forEach(problem -> page.wrapped("Not read: ", problem));
    SummaryText lead = new SummaryText(page, new SummaryTables(zone), style, verbose);
    lead.incidents(report.incidents());
    lead.exposed(report.exposed());
    if (report.hosts().size() > IN_DETAIL && !verbose) {
      return page.blank()
          .wrapped(
              "", "-v adds the jobs and gaps of each of the " + report.hosts().size() + " nodes.")
          .toString();
    }
    report
        .hosts()
        .forEach(timeline -> new HistoryText(page, timeline, zone, style, verbose).write());
    return page.toString();
  }

  private void write() {
    page.blank().wrapped("", 2, timeline.host() + ": " + words.header(timeline));
    section("Had another's GPU open", timeline.holdersOf(Timeline.Relation.FOREIGN), words::holder);
    section(
        "May have had another's GPU open",
        timeline.holdersOf(Timeline.Relation.UNKNOWN),
        words::holder);
    Map<JobId, List<Exposure>> exposed =
        Exposure.of(timeline).stream().collect(Collectors.groupingBy(Exposure::job));
    if (timeline.jobs().size() <= IN_DETAIL) {
      timeline.jobs().forEach(run -> job(run, exposed.getOrDefault(run.id(), List.of())));
    } else {
      section(
          "Jobs",
          timeline.jobs(),
          run ->
              TimelineWords.title(run)
                  + (exposed.containsKey(run.id()) ? ", exposed: " : ": ")
                  + words.run(run));
    }
    List<Timeline.Holding> others = timeline.holdersOf(Timeline.Relation.OTHER);
    if (verbose) {
      section("Findings", timeline.findings(), words::finding);
      section("Others who had a GPU open", others, words::holder);
      section("Jobs' own processes", timeline.holdersOf(Timeline.Relation.OWN), words::holder);
    } else {
      section(
          "Others who had a GPU open",
          others.isEmpty() ? List.of() : List.of(TimelineWords.others(others)),
          String::valueOf);
    }
    section("Drains and acceptance tests", timeline.actions(), words::action);
    section("Exemptions and waivers", timeline.settings(), words::setting);
    section("Nobody was looking", timeline.gaps(), words::period);
  }

  /** What happened to its GPUs comes before its own verdict. */
  private void job(Timeline.Run run, List<Exposure> exposures) {
    page.blank().line(style.bold(Safe.cut(Safe.text(TimelineWords.title(run)), Page.WIDTH)));
    List<Exposure> its =
        exposures.stream()
            .filter(it -> run.seen().overlaps(new Timeline.Period(it.from(), it.to())))
            .toList();
    its.forEach(it -> page.wrapped("  ", 4, "Exposed: " + words.exposure(it) + "."));
    page.wrapped("  ", 4, words.run(run) + ".");
    if (its.isEmpty() && !run.gpus().isEmpty()) {
      String gpus = "its " + Words.plural(run.gpus().size(), "GPU");
      boolean others =
          timeline.holders().stream()
              .anyMatch(holder -> !run.id().equals(holder.job()) && run.concerns(holder));
      page.wrapped(
          "  ",
          4,
          others
              ? "Others had " + gpus + " open, which was no finding."
              : "No audit saw an intruder on "
                  + gpus
                  + "."
                  + (sawEveryOpen(run) ? " Every open was seen meanwhile." : ""));
    }
  }

  private boolean sawEveryOpen(Timeline.Run run) {
    Timeline.Attention seen = timeline.attention();
    return seen != null
        && seen.opensSeenSeconds() > 0
        && seen.opensSeenSeconds() == seen.asked().seconds()
        && timeline.gaps().stream().noneMatch(run.seen()::overlaps);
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
