package gpuaudit.command.history.summary;

import gpuaudit.model.finding.Status;
import gpuaudit.text.HostRange;
import gpuaudit.text.Lists;
import gpuaudit.text.Times;
import gpuaudit.text.Words;
import java.time.ZoneId;
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;

/**
 * The parts of a summary as rows of words, which its text, its page and the plain history share.
 */
public record SummaryTables(ZoneId zone) {
  /** {@code more} says what was left out, or is empty. */
  public record Table(List<String> heads, List<List<String>> rows, String more) {}

  /** An incident in words. */
  public record Told(
      Status status,
      String rank,
      String title,
      String when,
      String extent,
      String message,
      String fix) {}

  public Map<String, String> coverage(Coverage it) {
    Map<String, String> rows = new LinkedHashMap<>();
    rows.put("Period", Times.span(it.from(), it.to(), zone) + " (" + Times.nameOf(zone) + ")");
    rows.put(
        "Watched",
        "%s of %s node-hours (%s), in %s"
            .formatted(
                Words.number(it.watchedHours()),
                Words.number(it.askedHours()),
                it.share(it.watchedHours()),
                Words.count(it.audits(), "audit")));
    rows.put(
        "Opens seen",
        it.opensSeenHours() == 0
            ? "Never, so an open between two audits was missed"
            : Words.number(it.opensSeenHours())
                + " node-hours ("
                + it.share(it.opensSeenHours())
                + ")"
                + (it.undecidedOpens() == 0
                    ? ""
                    : "; the outcome of "
                        + Words.count(it.undecidedOpens(), "attempt")
                        + " is unknown"));
    rows.put(
        "Nodes",
        (it.nodes() - it.unread().size())
            + " of "
            + it.nodes()
            + " had audits to read"
            + (it.unread().isEmpty() ? "" : "; not " + HostRange.fold(it.unread())));
    rows.put("Jobs", it.jobsVerified() + " verified, " + it.jobsUnjudged() + " unjudged");
    return rows;
  }

  public Told incident(Incident it) {
    return new Told(
        it.status(),
        it.status() == Status.OK ? "WAIVED" : it.status().name(),
        it.cause() + " (" + Words.list(it.rules()) + ")",
        Times.span(it.start(), it.end(), zone),
        Words.count(it.findings(), "finding")
            + " on "
            + HostRange.fold(it.hosts())
            + (it.users().isEmpty() ? "" : ", about " + Words.some(it.users(), 4)),
        it.message(),
        it.fix());
  }

  /** With too many rows to show, each user gets one: no user is left out. */
  public Table exposed(List<Exposure> all, int most) {
    if (all.size() <= most) {
      return new Table(
          List.of("User", "Job", "GPU", "Was", "By", "When"),
          all.stream()
              .map(
                  it ->
                      List.of(
                          it.user(),
                          it.jobName(),
                          it.host() + " " + it.gpuLabel(),
                          it.how().words(),
                          Words.some(it.by(), 2),
                          Times.span(it.from(), it.to(), zone)))
              .toList(),
          "");
    }
    return new Table(
        List.of("User", "Jobs", "Worst", "By", "When"),
        Lists.grouped(all, Exposure::user).values().stream().map(this::ofUser).toList(),
        "`--summary --csv exposed` has all " + all.size() + " rows, one for each job and GPU.");
  }

  private List<String> ofUser(List<Exposure> theirs) {
    Exposure.How worst = Collections.max(theirs, Comparator.comparing(Exposure::how)).how();
    return List.of(
        theirs.get(0).user(),
        String.valueOf(theirs.stream().map(Exposure::job).distinct().count()),
        worst.words(),
        Words.some(
            theirs.stream()
                .filter(it -> it.how() == worst)
                .flatMap(it -> it.by().stream())
                .distinct()
                .toList(),
            2),
        Times.span(
            Collections.min(theirs, Comparator.comparing(Exposure::from)).from(),
            Collections.max(theirs, Comparator.comparing(Exposure::to)).to(),
            zone));
  }

  Table usage(List<GpuHours> all, int most) {
    return table(
        List.of("User", "Given", "Given, never opened", "Opened, never given"),
        all,
        most,
        "`--csv usage` has all %s users.",
        it ->
            List.of(
                it.user(),
                Words.number(it.given()),
                Words.number(it.givenNeverOpened()),
                it.opensNeverGiven() == 0
                    ? "0"
                    : Words.number(it.openedNeverGiven())
                        + ", in "
                        + Words.count(it.opensNeverGiven(), "open")));
  }

  Table exemptions(List<PeriodSummary.InForce> all) {
    return table(
        List.of("Kind", "Of", "Nodes", "When"),
        all,
        all.size(),
        "",
        it ->
            List.of(
                it.kind(),
                it.text(),
                HostRange.fold(it.hosts()),
                Times.span(it.from(), it.to(), zone)));
  }

  Table actions(List<PeriodSummary.Done> all, int most) {
    return table(
        List.of("When", "Node", "Was", "Why"),
        all,
        most,
        "The JSON has all %s.",
        it ->
            List.of(
                Times.inZone(it.time(), zone), it.host(), it.kind().replace('-', ' '), it.text()));
  }

  private static <T> Table table(
      List<String> heads, List<T> all, int most, String more, Function<T, List<String>> row) {
    return new Table(
        heads,
        all.stream().limit(most).map(row).toList(),
        all.size() <= most ? "" : more.formatted(all.size()));
  }
}
