package gpuaudit.command.history;

import gpuaudit.model.finding.Status;
import gpuaudit.output.Templates;
import java.time.Instant;
import java.time.LocalTime;
import java.time.ZoneId;
import java.time.ZonedDateTime;
import java.time.format.DateTimeFormatter;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/**
 * The history as a page, with a lane for each GPU. It has no script: bars are placed in percent.
 */
public final class HistoryPage {
  /** Of each kind, the latest so many are drawn. More would not be told apart. */
  private static final int MOST = 2000;

  private static final int LISTED = 200;
  private static final long[] TICK_SECONDS = {
    1, 5, 15, 60, 300, 900, 1800, 3600, 7200, 21_600, 43_200, 86_400, 172_800, 604_800
  };

  private final Timeline timeline;
  private final TimelineWords words;
  private final ZoneId zone;
  private final long start;
  private final long length;

  private HistoryPage(Timeline timeline, ZoneId zone) {
    this.timeline = timeline;
    this.zone = zone;
    words = new TimelineWords(timeline, zone);
    Timeline.Period watched =
        Objects.requireNonNullElse(
            timeline.watched(), new Timeline.Period(Instant.EPOCH, Instant.EPOCH));
    List<Timeline.Period> drawn =
        Stream.concat(
                latest(timeline.jobs(), MOST).stream().map(Timeline.Run::seen),
                latest(timeline.holders(), MOST).stream()
                    .filter(holder -> holder.standing() == Timeline.Relation.FOREIGN)
                    .map(Timeline.Holding::seen))
            .toList();
    long from =
        Math.max(
            watched.from().getEpochSecond(),
            drawn.stream().mapToLong(seen -> seen.from().getEpochSecond()).min().orElse(0));
    long to =
        Math.max(
            from,
            Math.min(
                watched.to().getEpochSecond(),
                drawn.stream()
                    .mapToLong(seen -> seen.to().getEpochSecond())
                    .max()
                    .orElse(Long.MAX_VALUE)));
    long margin = Math.max(1, (to - from) / 30);
    start = from - margin;
    length = to - from + 2 * margin;
  }

  public static String render(HistoryReport report, ZoneId zone) {
    List<Map<String, Object>> hosts =
        report.hosts().stream().map(timeline -> new HistoryPage(timeline, zone).host()).toList();
    boolean intruded =
        report.hosts().stream()
            .flatMap(host -> host.holders().stream())
            .anyMatch(holder -> holder.standing() == Timeline.Relation.FOREIGN);
    String tone =
        intruded
            ? "critical"
            : report.status() != Status.OK
                ? "unknown"
                : report.hosts().stream().allMatch(host -> host.findings().isEmpty())
                    ? "ok"
                    : "warning";
    return Templates.fill("history.ftlh", Map.of("report", report, "hosts", hosts, "tone", tone));
  }

  private Map<String, Object> host() {
    List<Timeline.Holding> intruders =
        timeline.holders().stream()
            .filter(holder -> holder.standing() == Timeline.Relation.FOREIGN)
            .toList();
    Map<String, List<String>> lists = new LinkedHashMap<>();
    list(lists, "Had another's GPU open", intruders, words::holder);
    list(lists, "Findings", timeline.findings(), words::finding);
    list(lists, "Jobs", timeline.jobs(), this::sentence);
    list(lists, "Nobody was looking", timeline.gaps(), words::period);
    return Map.of(
        "name",
        timeline.host(),
        "header",
        words.header(timeline),
        "ticks",
        ticks(),
        "lanes",
        timeline.gpus().stream().map(this::lane).toList(),
        "gaps",
        latest(timeline.gaps(), MOST).stream()
            .flatMap(
                gap ->
                    bar(gap, "unwatched", "", "Nobody was looking: " + words.period(gap), 0)
                        .stream())
            .toList(),
        "lists",
        lists);
  }

  private static <T> void list(
      Map<String, List<String>> lists,
      String heading,
      List<T> items,
      Function<T, String> sentence) {
    if (!items.isEmpty()) {
      lists.put(
          heading + (items.size() > LISTED ? ", the last " + LISTED + " of " + items.size() : ""),
          latest(items, LISTED).stream().map(sentence).toList());
    }
  }

  private String sentence(Timeline.Run run) {
    return TimelineWords.title(run) + ": " + words.run(run);
  }

  /** Jobs come first. What overlaps, as on a shared GPU, gets another row. */
  private Map<String, Object> lane(Timeline.Lane lane) {
    List<Map<String, Object>> bars = new ArrayList<>();
    List<Instant> rows = new ArrayList<>();
    for (Timeline.Run run : latest(timeline.jobs(), MOST)) {
      if (run.gpus().contains(lane.id())) {
        String kind =
            Stream.of("leaking", "unverified")
                .filter(run.audits()::containsKey)
                .findFirst()
                .orElse("isolated");
        bar(
                run.seen(),
                kind,
                TimelineWords.title(run) + (kind.equals("isolated") ? "" : ", " + kind),
                sentence(run),
                row(rows, 0, run.seen()))
            .ifPresent(bars::add);
      }
    }
    int below = rows.size();
    for (Timeline.Holding holder :
        latest(
            timeline.holders().stream()
                .filter(
                    it -> it.standing() != Timeline.Relation.OWN && it.gpus().contains(lane.id()))
                .toList(),
            MOST)) {
      bar(
              holder.seen(),
              holder.standing() == Timeline.Relation.FOREIGN ? "critical intruder" : "info",
              holder.user() + ", pid " + holder.pid(),
              words.holder(holder),
              row(rows, below, holder.seen()))
          .ifPresent(bars::add);
    }
    return Map.of(
        "label", lane.label(), "id", lane.id(), "rows", Math.max(1, rows.size()), "bars", bars);
  }

  /**
   * The first row from {@code lowest} on that is free by then. Each holds the end of its last bar.
   */
  private static int row(List<Instant> rows, int lowest, Timeline.Period seen) {
    for (int row = lowest; row < rows.size(); row++) {
      if (rows.get(row).compareTo(seen.from()) < 0) {
        rows.set(row, seen.to());
        return row;
      }
    }
    rows.add(seen.to());
    return rows.size() - 1;
  }

  private Optional<Map<String, Object>> bar(
      Timeline.Period seen, String kind, String label, String title, int row) {
    double left = Math.max(0, percent(seen.from().getEpochSecond()));
    double right = Math.min(100, percent(seen.to().getEpochSecond()));
    return right < left
        ? Optional.empty()
        : Optional.of(
            Map.of(
                "left",
                round(left),
                "width",
                round(right - left),
                "kind",
                kind,
                "label",
                label,
                "title",
                title,
                "row",
                row));
  }

  /** At round times of the reader's clock. */
  private List<Map<String, Object>> ticks() {
    long step =
        LongStream.of(TICK_SECONDS)
            .filter(each -> length / each < 9)
            .findFirst()
            .orElse(length / 8);
    long offset = zone.getRules().getOffset(Instant.ofEpochSecond(start)).getTotalSeconds();
    List<Map<String, Object>> ticks = new ArrayList<>();
    for (long at = start + Math.floorMod(-start - offset, step); at < start + length; at += step) {
      ZonedDateTime time = Instant.ofEpochSecond(at).atZone(zone);
      boolean day = step >= 86_400 || time.toLocalTime().equals(LocalTime.MIDNIGHT);
      String pattern = day ? "MM-dd" : step < 60 ? "HH:mm:ss" : "HH:mm";
      ticks.add(
          Map.of(
              "left",
              round(percent(at)),
              "label",
              time.format(DateTimeFormatter.ofPattern(pattern, Locale.ROOT))));
    }
    return ticks;
  }

  private double percent(long time) {
    return 100.0 * (time - start) / length;
  }

  private static double round(double percent) {
    return Math.round(percent * 100) / 100.0;
  }

  private static <T> List<T> latest(List<T> all, int most) {
    return all.subList(Math.max(0, all.size() - most), all.size());
  }
}
