package gpuaudit.command.history.summary;

import gpuaudit.command.history.timeline.Timeline;
import gpuaudit.model.evidence.JobId;
import gpuaudit.text.HostRange;
import gpuaudit.text.Words;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;

/**
 * How much of a period was looked at. Hours are node-hours.
 *
 * @param nodes those that were asked about, read or not
 * @param opensSeenHours those of the watched hours in which every open was seen
 * @param unread the nodes of which nothing is known
 * @param jobsUnjudged those that no audit found either isolated or leaking
 * @param undecidedOpens attempts of which it is unknown whether they succeeded
 */
public record Coverage(
    Instant from,
    Instant to,
    int nodes,
    double askedHours,
    double watchedHours,
    double opensSeenHours,
    List<String> unread,
    long audits,
    long jobsVerified,
    long jobsUnjudged,
    long undecidedOpens) {
  public static final String NO_AUDIT =
      "No audit is recorded for that time. `check` and `watch` record theirs.";

  static final double HOUR = 3600;

  public static Coverage of(Timeline node) {
    Timeline.Period whole = Objects.requireNonNullElse(node.watched(), Timeline.Period.of(0, 0));
    Timeline.Attention seen =
        Objects.requireNonNullElse(
            node.attention(),
            new Timeline.Attention(
                whole,
                whole.seconds()
                    - node.gaps().stream().mapToLong(gap -> gap.within(whole).seconds()).sum(),
                0));
    Map<JobId, Boolean> judged = new HashMap<>();
    node.jobs()
        .forEach(
            run ->
                judged.merge(
                    run.id(),
                    run.audits().containsKey("isolated") || run.audits().containsKey("leaking"),
                    Boolean::logicalOr));
    long verified = judged.values().stream().filter(so -> so).count();
    return new Coverage(
        seen.asked().from(),
        seen.asked().to(),
        1,
        seen.asked().seconds() / HOUR,
        seen.watchedSeconds() / HOUR,
        seen.opensSeenSeconds() / HOUR,
        node.audits() == 0 && seen.watchedSeconds() == 0 ? List.of(node.host()) : List.of(),
        node.audits(),
        verified,
        judged.size() - verified,
        node.holdersOf(Timeline.Relation.UNKNOWN).stream()
            .mapToLong(holder -> Objects.requireNonNullElse(holder.opens(), 1L))
            .sum());
  }

  /**
   * Each node is asked about for the whole period, also one whose record begins later, or that is
   * {@code silent}.
   */
  public static Coverage merged(
      List<Coverage> parts, List<String> silent, Timeline.Period otherwise) {
    Timeline.Period asked =
        parts.stream()
            .filter(part -> part.unread.size() < part.nodes || part.askedHours > 0)
            .map(part -> new Timeline.Period(part.from, part.to))
            .reduce(Timeline.Period::and)
            .orElse(otherwise);
    int nodes = parts.stream().mapToInt(Coverage::nodes).sum() + silent.size();
    return new Coverage(
        asked.from(),
        asked.to(),
        nodes,
        rounded(nodes * asked.seconds() / HOUR),
        rounded(parts.stream().mapToDouble(Coverage::watchedHours).sum()),
        rounded(parts.stream().mapToDouble(Coverage::opensSeenHours).sum()),
        HostRange.sorted(
            Stream.concat(parts.stream().flatMap(part -> part.unread.stream()), silent.stream())
                .toList()),
        parts.stream().mapToLong(Coverage::audits).sum(),
        parts.stream().mapToLong(Coverage::jobsVerified).sum(),
        parts.stream().mapToLong(Coverage::jobsUnjudged).sum(),
        parts.stream().mapToLong(Coverage::undecidedOpens).sum());
  }

  /** To a third of a second. */
  static double rounded(double hours) {
    return Math.round(hours * 10_000) / 10_000.0;
  }

  public boolean sawNothing() {
    return unread.size() == nodes;
  }

  /** Of the time asked about. It is rounded down, so that only a record with no gap has 100%. */
  public String share(double hours) {
    double percent =
        askedHours == 0
            ? (sawNothing() ? 0 : 100)
            : Math.floor(1000 * hours / askedHours + 1e-6) / 10;
    return (percent == Math.rint(percent)
            ? String.valueOf((long) percent)
            : String.valueOf(percent))
        + "%";
  }

  /** "Watched 5.3 of 6 node-hours (88.8%)." */
  public String sentence() {
    return Words.sentences(
        "Watched %s of %s node-hours (%s)."
            .formatted(Words.number(watchedHours), Words.number(askedHours), share(watchedHours)),
        unread.isEmpty() || nodes == 1
            ? ""
            : "%s of %s nodes %s not read."
                .formatted(unread.size(), nodes, unread.size() == 1 ? "was" : "were"));
  }
}
