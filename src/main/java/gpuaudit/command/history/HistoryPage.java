package gpuaudit.command.history;

import gpuaudit.command.history.summary.Exposure;
import gpuaudit.command.history.summary.SummaryFormats;
import gpuaudit.command.history.timeline.Timeline;
import gpuaudit.model.evidence.JobId;
import gpuaudit.output.Templates;
import java.time.Instant;
import java.time.LocalTime;
import java.time.ZoneId;
import java.time.ZonedDateTime;
import java.time.format.DateTimeFormatter;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/**
 * The history as a page, with a lane for each GPU. It has no script: bars are placed in percent.
 */
public final class HistoryPage {
  /**
   * Jobs of one kind that are closer than this part of the page share a bar, once a lane is
   * crowded.
   */
  private static final int PIXELS = 500;

  private static final int CROWDED = 100;
  private static final int MOST_NODES = 32;

  private static final int LISTED = 200;
  private static final long[] TICK_SECONDS = {
    1, 5, 15, 60, 300, 900, 1800, 3600, 7200, 21_600, 43_200, 86_400, 172_800, 604_800
  };

  private final Timeline timeline;
  private final TimelineWords words;
  private final ZoneId zone;
  private final long start;
  private final long length;
  private final Set<JobId> exposed;

  private HistoryPage(Timeline timeline, ZoneId zone) {
    this.timeline = timeline;
    this.zone = zone;
    words = new TimelineWords(timeline, zone);
    Timeline.Period watched =
        Objects.requireNonNullElse(
            timeline.watched(), new Timeline.Period(Instant.EPOCH, Instant.EPOCH));
    exposed =
        Exposure.of(timeline).stream()
            .filter(it -> it.how() != Exposure.How.UNKNOWN)
            .map(Exposure::job)
            .collect(Collectors.toSet());
    Timeline.Period drawn =
        Stream.concat(
                timeline.jobs().stream().map(Timeline.Run::seen),
                intruders().stream().map(Timeline.Holding::seen))
            .reduce(Timeline.Period::and)
            .orElse(watched);
    long margin = Math.max(1, drawn.seconds() / 30);
    start = drawn.from().getEpochSecond() - margin;
    length = drawn.seconds() + 2 * margin;
  }

  public static String render(HistoryReport report, ZoneId zone) {
    Map<String, Object> page =
        new HashMap<>(
            SummaryFormats.parts(
                Objects.requireNonNull(report.coverage()),
                report.incidents(),
                report.exposed(),
                zone));
    page.put("report", report);
    page.put(
        "hosts",
        report.hosts().stream()
            .sorted(Comparator.comparing(host -> host.findings().isEmpty()))
            .limit(MOST_NODES)
            .map(timeline -> new HistoryPage(timeline, zone).host())
            .toList());
    return Templates.fill("history.ftlh", page);
  }

  private List<Timeline.Holding> intruders() {
    return holders(Timeline.Relation.FOREIGN);
  }

  private List<Timeline.Holding> holders(Timeline.Relation standing) {
    return timeline.holders().stream().filter(holder -> holder.standing() == standing).toList();
  }

  private Map<String, Object> host() {
    Map<String, List<String>> lists = new LinkedHashMap<>();
    list(lists, "Had another's GPU open", intruders(), words::holder);
    list(
        lists,
        "May have had another's GPU open",
        holders(Timeline.Relation.UNKNOWN),
        words::holder);
    list(lists, "Drains and acceptance tests", timeline.actions(), words::action);
    list(lists, "Exemptions and waivers", timeline.settings(), words::setting);
    list(lists, "Nobody was looking", timeline.gaps(), words::period);
    Map<String, List<String>> folded = new LinkedHashMap<>();
    list(folded, "Findings", timeline.findings(), words::finding);
    list(folded, "Jobs", timeline.jobs(), this::sentence);
    list(
        folded,
        "Monitors and others who had a GPU open",
        holders(Timeline.Relation.OTHER),
        words::holder);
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
        latest(timeline.gaps(), PIXELS).stream()
            .flatMap(
                gap ->
                    bar(
                        new Piece(
                            gap, "unwatched", "", "Nobody was looking: " + words.period(gap), 1),
                        0)
                        .stream())
            .toList(),
        "lists",
        lists,
        "folded",
        folded);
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

  /** What a bar stands for. {@code count} is how many jobs or processes that is. */
  private record Piece(Timeline.Period seen, String kind, String label, String title, int count) {}

  /** Jobs come first. What overlaps, as on a shared GPU, gets another row. */
  private Map<String, Object> lane(Timeline.Lane lane) {
    List<Map<String, Object>> bars = new ArrayList<>();
    List<Instant> rows = new ArrayList<>();
    List<Piece> jobs =
        thinned(
            timeline.jobs().stream()
                .filter(run -> run.gpus().contains(lane.id()))
                .map(this::piece)
                .toList(),
            "jobs");
    jobs.forEach(piece -> bar(piece, row(rows, 0, piece.seen())).ifPresent(bars::add));
    int below = rows.size();
    for (Piece piece :
        thinned(
            intruders().stream()
                .filter(it -> it.gpus().contains(lane.id()))
                .map(
                    it -> new Piece(it.seen(), "critical intruder", it.user(), words.holder(it), 1))
                .toList(),
            "intruders")) {
      // Its name stands beside it, and needs room too.
      bar(
              piece,
              row(
                  rows,
                  below,
                  new Timeline.Period(
                      piece.seen().from(),
                      piece.seen().to().plusSeconds(rows.size() - below < 3 ? length / 12 : 0))))
          .ifPresent(bars::add);
    }
    return Map.of(
        "label", lane.label(), "id", lane.id(), "rows", Math.max(1, rows.size()), "bars", bars);
  }

  private Piece piece(Timeline.Run run) {
    String kind =
        run.audits().containsKey("leaking")
            ? "leaking"
            : exposed.contains(run.id())
                ? "exposed"
                : run.audits().containsKey("unverified") ? "unverified" : "isolated";
    return new Piece(
        run.seen(),
        kind,
        TimelineWords.title(run) + (kind.equals("isolated") ? "" : ", " + kind),
        sentence(run),
        1);
  }

  /** Joins neighbours of one kind, so that a leak is still drawn among thousands of sound jobs. */
  private List<Piece> thinned(List<Piece> pieces, String noun) {
    if (pieces.size() <= CROWDED) {
      return pieces;
    }
    List<Piece> joined = new ArrayList<>();
    Map<String, Integer> lastOfKind = new HashMap<>();
    for (Piece next : pieces) {
      Integer index = lastOfKind.get(next.kind());
      if (index != null
          && next.seen()
              .from()
              .isBefore(joined.get(index).seen().to().plusSeconds(length / PIXELS + 1))) {
        Timeline.Period both = joined.get(index).seen().and(next.seen());
        int count = joined.get(index).count() + 1;
        String label = count + " " + (noun.equals("jobs") ? next.kind() + " " : "") + noun;
        joined.set(
            index, new Piece(both, next.kind(), label, label + ", " + words.period(both), count));
      } else {
        lastOfKind.put(next.kind(), joined.size());
        joined.add(next);
      }
    }
    return joined;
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

  private Optional<Map<String, Object>> bar(Piece piece, int row) {
    double left = Math.max(0, percent(piece.seen().from().getEpochSecond()));
    double right = Math.min(100, percent(piece.seen().to().getEpochSecond()));
    return right < left
        ? Optional.empty()
        : Optional.of(
            Map.of(
                "left",
                round(left),
                "width",
                round(right - left),
                "kind",
                piece.kind(),
                "label",
                piece.label(),
                "title",
                piece.title(),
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
