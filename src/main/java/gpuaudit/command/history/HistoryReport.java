package gpuaudit.command.history;

import gpuaudit.model.finding.Status;
import gpuaudit.text.Words;
import java.util.List;

/**
 * The answer of {@code history}, from one node or many.
 *
 * @param status UNKNOWN if nothing recorded answers the question, or a part could not be read
 * @param problems what could not be read
 */
public record HistoryReport(
    int schema, Status status, String summary, List<Timeline> hosts, List<String> problems) {
  public static final int SCHEMA = 1;

  /** {@code subject} is what was asked about, such as "job 42", or nothing. */
  public static HistoryReport of(List<Timeline> hosts, List<String> problems, String subject) {
    long audits = hosts.stream().mapToLong(Timeline::audits).sum();
    List<Timeline> answers = hosts.stream().filter(host -> !host.isEmpty()).toList();
    long jobs =
        hosts.stream()
            .flatMap(host -> host.jobs().stream())
            .map(Timeline.Run::id)
            .distinct()
            .count();
    long intruders =
        hosts.stream()
            .mapToLong(
                host ->
                    host.holders().stream()
                        .filter(holder -> holder.standing() == Timeline.Relation.FOREIGN)
                        .map(Timeline.Holding::pid)
                        .distinct()
                        .count())
            .sum();
    long findings = hosts.stream().mapToLong(host -> host.findings().size()).sum();
    boolean answered =
        jobs > 0
            || hosts.stream()
                .anyMatch(
                    host ->
                        !host.holders().isEmpty()
                            || host.findings().stream().anyMatch(finding -> finding.user() != null))
            || (audits > 0 && subject.isEmpty());
    String summary =
        !answered && audits == 0
            ? "No audit is recorded for that time. `check` and `watch` record theirs."
            : !answered
                ? "No audit saw " + subject + "."
                : Words.capital(Words.count(jobs, "job"))
                    + " and "
                    + (findings == 0 ? "no finding" : Words.count(findings, "finding"))
                    + (intruders == 0
                        ? "."
                        : "; " + Words.count(intruders, "process") + " had another's GPU open.");
    // Of many nodes, only those that know something are worth showing.
    return new HistoryReport(
        SCHEMA,
        answered && problems.isEmpty() ? Status.OK : Status.UNKNOWN,
        summary,
        hosts.size() > 1 && !subject.isEmpty() ? answers : hosts,
        problems);
  }
}
