package gpuaudit.command.watch;

import gpuaudit.model.evidence.Cause;
import gpuaudit.model.finding.Finding;
import gpuaudit.model.finding.Rule;
import gpuaudit.model.finding.Status;
import gpuaudit.model.report.Report;
import java.time.Duration;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * Says when to look again at something whose end no new process marks. An audit at a job's start
 * can come too early, a scheduler may come back, and an intruder may close the GPU.
 */
final class FollowUp {
  private static final Duration FIRST = Duration.ofMillis(500);
  private static final Duration LONGEST = Duration.ofMinutes(1);

  /** For a doubt that is unlikely to pass by itself. */
  private static final int MOST = 4;

  private static final Set<Cause> OF_AN_OUTAGE =
      Set.of(Cause.SCHEDULER_FAILED, Cause.ALLOCATION_UNKNOWN, Cause.SCAN_FAILED);

  private static final int DOUBLINGS = 8;

  private Set<String> open = Set.of();
  private int made;

  /** How soon to look again, unless this report leaves nothing open. */
  Optional<Duration> after(Report report) {
    List<Finding> passing =
        report.findings().stream()
            .filter(finding -> finding.rule() == Rule.UNVERIFIED || finding.rule().accusesHolder())
            .toList();
    Set<String> now = new HashSet<>();
    report.evidence().passing().forEach(job -> now.add(job.toString()));
    passing.forEach(
        finding -> now.add(finding.cause() + " " + finding.job() + " " + finding.user()));
    made = open.containsAll(now) ? Math.min(made + 1, DOUBLINGS) : 0;
    open = now;
    boolean lasting =
        passing.stream()
            .anyMatch(
                finding ->
                    finding.status() != Status.OK
                        && (finding.rule().accusesHolder()
                            || OF_AN_OUTAGE.contains(finding.cause())));
    if (now.isEmpty() || (made >= MOST && !lasting)) {
      return Optional.empty();
    }
    return Optional.of(
        Collections.min(List.of(FIRST.multipliedBy(1L << (lasting ? made + 1 : made)), LONGEST)));
  }
}
