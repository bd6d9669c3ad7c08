package gpuaudit.command.history;

import gpuaudit.command.history.summary.Coverage;
import gpuaudit.command.history.summary.Exposure;
import gpuaudit.command.history.summary.SummaryFormats;
import gpuaudit.command.history.timeline.Timeline;
import gpuaudit.model.evidence.GpuId;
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

  /** One node's part of the page. {@code folded} are the lists that start closed. */
  public record Node(
      String name,
      String header,
      List<Tick> ticks,
      List<Lane> lanes,
      List<Bar> gaps,
      Map<String, List<String>> lists,
      Map<String, List<String>> folded) {}

  /** A time on the axis. */
  public record Tick(double left, String label) {}

  /** A GPU's bars, and how many rows they take. */
  public record Lane(GpuId id, String label, int rows, List<Bar> bars) {}

  /** A job, an intruder or a gap, as it is drawn. */
  public record Bar(double left, double width, int row, String kind, String label, String title) {}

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
        Objects.requireNonNullElse(timeline.watched(), Timeline.Period.of(0, 0));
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
    Coverage coverage = Objects.requireNonNull(report.coverage());
    Map<String, Object> page =
        SummaryFormats.parts(coverage, report.incidents(), report.exposed(), zone);
    page.put("report", report);
    page.put(
        "hosts",
        report.hosts().stream()
            .sorted(Comparator.comparing(host -> host.findings().isEmpty()))
            .limit(MOST_NODES)
            .map(timeline -> new HistoryPage(timeline, zone).node())
            .toList());
    return Templates.fill("history.ftlh", page);
  }

  private List<Timeline.Holding> intruders() {
    return timeline.holdersOf(Timeline.Relation.FOREIGN);
  }

  private Node node() {
    Map<String, List<String>> lists = new LinkedHashMap<>();
    list(lists, "Had another's GPU open", intruders(), words::holder);
    list(
        lists,
        "May have had another's GPU open",
        timeline.holdersOf(Timeline.Relation.UNKNOWN),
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
        timeline.holdersOf(Timeline.Relation.OTHER),
        words::holder);
    List<Bar> gaps = new ArrayList<>();
    for (Timeline.Period gap : latest(timeline.gaps(), PIXELS)) {
      String title = "Nobody was looking: " + words.period(gap);
      bar(new Piece(gap, "unwatched", "", title, 1), 0).ifPresent(gaps::add);
    }
    List<Lane> lanes = timeline.gpus().stream().map(this::lane).toList();
    return new Node(timeline.host(), words.header(timeline), ticks(), lanes, gaps, lists, folded);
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
  private Lane lane(Timeline.Lane lane) {
    List<Bar> bars = new ArrayList<>();
    List<Instant> rows = new ArrayList<>();
    List<Piece> jobs =
        timeline.jobs().stream()
            .filter(run -> run.gpus().contains(lane.id()))
            .map(this::piece)
            .toList();
    for (Piece piece : thinned(jobs, "jobs")) {
      bar(piece, row(rows, 0, piece.seen())).ifPresent(bars::add);
    }
    int below = rows.size();
    List<Piece> intruders =
        intruders().stream()
            .filter(it -> it.gpus().contains(lane.id()))
            .map(it -> new Piece(it.seen(), "critical intruder", it.user(), words.holder(it), 1))
            .toList();
    for (Piece piece : thinned(intruders, "intruders")) {
      // Its name stands beside it, and needs room too.
      Instant end = piece.seen().to().plusSeconds(rows.size() - below < 3 ? length / 12 : 0);
      int row = row(rows, below, new Timeline.Period(piece.seen().from(), end));
      bar(piece, row).ifPresent(bars::add);
    }
    return new Lane(lane.id(), lane.label(), Math.max(1, rows.size()), bars);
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

  private Optional<Bar> bar(Piece piece, int row) {
    double left = Math.max(0, percent(piece.seen().from().getEpochSecond()));
    double right = Math.min(100, percent(piece.seen().to().getEpochSecond()));
    return right < left
        ? Optional.empty()
        : Optional.of(
            new Bar(
                round(left), round(right - left), row, piece.kind(), piece.label(), piece.title()));
  }

  /** At round times of the reader's clock. */
  private List<Tick> ticks() {
    long step =
        LongStream.of(TICK_SECONDS)
            .filter(each -> length / each < 9)
            .findFirst()
            .orElse(length / 8);
    long offset = zone.getRules().getOffset(Instant.ofEpochSecond(start)).getTotalSeconds();
    List<Tick> ticks = new ArrayList<>();
    for (long at = start + Math.floorMod(-start - offset, step); at < start + length; at += step) {
      ZonedDateTime time = Instant.ofEpochSecond(at).atZone(zone);
      boolean day = step >= 86_400 || time.toLocalTime().equals(LocalTime.MIDNIGHT);
      String pattern = day ? "MM-dd" : step < 60 ? "HH:mm:ss" : "HH:mm";
      String label = time.format(DateTimeFormatter.ofPattern(pattern, Locale.ROOT));
      ticks.add(new Tick(round(percent(at)), label));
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
