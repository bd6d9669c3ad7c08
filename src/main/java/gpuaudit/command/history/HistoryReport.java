package gpuaudit.command.history;

import gpuaudit.command.history.summary.Coverage;
import gpuaudit.command.history.summary.Exposure;
import gpuaudit.command.history.summary.Incident;
import gpuaudit.command.history.summary.PeriodSummary;
import gpuaudit.command.history.timeline.HistoryQuery;
import gpuaudit.command.history.timeline.Timeline;
import gpuaudit.model.finding.Status;
import gpuaudit.text.Words;
import java.time.Instant;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The answer of {@code history}, from one node or many.
 *
 * @param status the worst that it shows; at least UNKNOWN unless it is {@code answered}
 * @param answered something recorded answers the question, and all could be read
 * @param coverage null from a node of 0.1.0, like the next two
 * @param problems what could not be read
 */
public record HistoryReport(
    int schema,
    Status status,
    boolean answered,
    String summary,
    @Nullable Coverage coverage,
    List<Incident> incidents,
    List<Exposure> exposed,
    List<Timeline> hosts,
    List<String> problems) {
  public static final int SCHEMA = 1;

  /** A node of 0.1.0 sends only its timeline. */
  public HistoryReport {
    incidents = Objects.requireNonNullElse(incidents, List.of());
    exposed = Objects.requireNonNullElse(exposed, List.of());
  }

  /** {@code silent} are the nodes that gave no answer. */
  public static HistoryReport of(
      List<Timeline> hosts,
      List<String> silent,
      List<String> problems,
      HistoryQuery question,
      Instant now) {
    // Of many nodes, only those that know something of a job or a user are worth showing.
    List<Timeline> knowing = hosts.stream().filter(host -> knows(host, question)).toList();
    List<Timeline> shown = hosts.size() > 1 && !question.subject().isEmpty() ? knowing : hosts;
    Coverage coverage =
        Coverage.merged(
            (question.job() == null || knowing.isEmpty() ? hosts : knowing)
                .stream().map(Coverage::of).toList(),
            silent,
            question.period(now));
    List<Incident> incidents =
        Incident.joined(shown.stream().flatMap(host -> Incident.of(host).stream()).toList());
    List<Exposure> exposed = shown.stream().flatMap(host -> Exposure.of(host).stream()).toList();
    boolean answered = !knowing.isEmpty() && problems.isEmpty();
    String summary =
        !knowing.isEmpty()
            ? coverage.sentence() + " " + tally(shown)
            : coverage.sawNothing()
                ? Coverage.NO_AUDIT
                : "No audit saw " + question.subject() + ". " + coverage.sentence();
    Status status =
        incidents.stream()
            .map(Incident::status)
            .reduce(answered ? PeriodSummary.of(exposed) : Status.UNKNOWN, Status::worse);
    return new HistoryReport(
        SCHEMA, status, answered, summary, coverage, incidents, exposed, shown, problems);
  }

  /** A doubt about the node is shown beside an answer, and is none itself. */
  private static boolean knows(Timeline host, HistoryQuery question) {
    if (question.job() != null) {
      return !host.jobs().isEmpty();
    }
    return !host.jobs().isEmpty()
        || !host.holders().isEmpty()
        || (question.user() == null
            ? Coverage.of(host).unread().isEmpty()
            : host.findings().stream().anyMatch(finding -> question.user().equals(finding.user())));
  }

  private static String tally(List<Timeline> hosts) {
    long jobs =
        hosts.stream()
            .flatMap(host -> host.jobs().stream())
            .map(Timeline.Run::id)
            .distinct()
            .count();
    long findings = hosts.stream().mapToLong(host -> host.findings().size()).sum();
    long intruders =
        hosts.stream()
            .map(host -> host.holdersOf(Timeline.Relation.FOREIGN))
            .mapToLong(
                holders ->
                    holders.stream() // The kernel does not always give the pid.
                        .map(holder -> Arrays.asList(holder.pid(), holder.user(), holder.job()))
                        .distinct()
                        .count())
            .sum();
    return Words.capital(Words.count(jobs, "job"))
        + " and "
        + (findings == 0 ? "no finding" : Words.count(findings, "finding"))
        + (intruders == 0
            ? "."
            : "; " + Words.count(intruders, "process") + " had another's GPU open.");
  }
}
