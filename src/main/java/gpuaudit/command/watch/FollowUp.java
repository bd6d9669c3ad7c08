package gpuaudit.command.watch;

import gpuaudit.model.finding.Rule;
import gpuaudit.model.report.Report;
import java.time.Duration;
import java.util.HashSet;
import java.util.Optional;
import java.util.Set;

/**
 * An audit at a job's start can come too early: the job is still starting, or its scheduler can't
 * name it yet. No new process marks the end of that, so a new doubt earns a few more audits.
 */
final class FollowUp {
  private static final Duration FIRST = Duration.ofMillis(500);
  private static final int MOST = 4;

  private Set<String> doubts = Set.of();
  private int made;

  /** How soon to look again, unless this report leaves nothing open that is recent. */
  Optional<Duration> after(Report report) {
    Set<String> now = new HashSet<>();
    report.evidence().passing().forEach(job -> now.add(job.toString()));
    report.findings().stream()
        .filter(finding -> finding.rule() == Rule.UNVERIFIED)
        .forEach(finding -> now.add(finding.cause() + " " + finding.job()));
    made = doubts.containsAll(now) ? Math.min(made + 1, MOST) : 0;
    doubts = now;
    return now.isEmpty() || made == MOST
        ? Optional.empty()
        : Optional.of(FIRST.multipliedBy(1L << made));
  }
}
