package gpuaudit.command.history.summary;

import gpuaudit.command.history.timeline.Timeline;
import gpuaudit.model.finding.Status;
import gpuaudit.text.HostRange;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * Findings with one cause at one time, whatever their jobs and nodes.
 *
 * @param status OK if they were all waived
 * @param users whose jobs and processes the findings were about
 * @param message that of the first of the worst findings, whose fix is given too
 */
public record Incident(
    String cause,
    List<String> rules,
    Status status,
    Instant start,
    Instant end,
    List<String> hosts,
    long findings,
    List<String> users,
    String message,
    String fix) {
  /** Many faults show only while a job runs, so a pause this long does not end one. */
  private static final Duration LULL = Duration.ofHours(1);

  public static List<Incident> of(Timeline node) {
    List<String> host = List.of(node.host());
    return joined(
        node.findings().stream()
            .map(
                alarm ->
                    new Incident(
                        alarm.cause(),
                        List.of(alarm.rule()),
                        alarm.status(),
                        alarm.seen().from(),
                        alarm.seen().to(),
                        host,
                        1,
                        Stream.ofNullable(alarm.user()).toList(),
                        alarm.message(),
                        Objects.requireNonNullElse(
                            alarm.fix(), "`gpu-audit explain " + alarm.cause() + "` has the fix.")))
            .toList());
  }

  /** The worst come first, and among equals the earliest. */
  public static List<Incident> joined(List<Incident> parts) {
    List<Incident> all = new ArrayList<>();
    List<Incident> run = new ArrayList<>();
    Instant reach = Instant.MIN;
    for (Incident next :
        parts.stream()
            .sorted(Comparator.comparing(Incident::cause).thenComparing(Incident::start))
            .toList()) {
      if (!run.isEmpty()
          && (!next.cause.equals(run.get(0).cause) || next.start.isAfter(reach.plus(LULL)))) {
        all.add(asOne(run));
        run.clear();
      }
      reach = run.isEmpty() || next.end.isAfter(reach) ? next.end : reach;
      run.add(next);
    }
    if (!run.isEmpty()) {
      all.add(asOne(run));
    }
    all.sort(Comparator.comparing(Incident::status).reversed().thenComparing(Incident::start));
    return all;
  }

  private static Incident asOne(List<Incident> run) {
    Incident worst = Collections.max(run, Comparator.comparing(Incident::status));
    Function<Function<Incident, List<String>>, List<String>> every =
        part ->
            run.stream().flatMap(each -> part.apply(each).stream()).distinct().sorted().toList();
    return new Incident(
        worst.cause,
        every.apply(Incident::rules),
        worst.status,
        run.get(0).start,
        Collections.max(run, Comparator.comparing(Incident::end)).end,
        HostRange.sorted(every.apply(Incident::hosts)),
        run.stream().mapToLong(Incident::findings).sum(),
        every.apply(Incident::users),
        worst.message,
        worst.fix);
  }

  Incident on(String host) {
    return new Incident(
        cause, rules, status, start, end, List.of(host), findings, users, message, fix);
  }
}
