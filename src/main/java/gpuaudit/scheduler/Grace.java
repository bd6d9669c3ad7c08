package gpuaudit.scheduler;

import gpuaudit.model.snapshot.Proc;
import java.time.Duration;
import java.time.Instant;
import java.util.Collection;
import java.util.Comparator;

/**
 * The time for which a job is excused as starting or ending. Every such excuse is one of these, so
 * each has a beginning and lapses.
 *
 * @param since by the scheduler's word, or the start of one of the scheduler's own processes. Never
 *     that of a job's process, which the job could renew
 */
public record Grace(Instant since, Duration length) {
  /** For a job of which nothing says when it began to start or to end. */
  public static final Grace NONE = new Grace(Instant.MAX, Duration.ZERO);

  /** Far longer than a scheduler takes to put a job's policy in place, or to kill a job. */
  public static final Duration BRIEF = Duration.ofMinutes(1);

  /** A controller's clock may be so far ahead of ours before MUNGE refuses it. */
  private static final Duration SKEW = Duration.ofMinutes(5);

  /** From a time in seconds since the epoch, where 0 is none. */
  public static Grace fromEpoch(long seconds, Duration length) {
    return seconds <= 0 || seconds >= Instant.MAX.getEpochSecond()
        ? NONE
        : new Grace(Instant.ofEpochSecond(seconds), length);
  }

  /** From the start of the oldest of these processes of the scheduler's. */
  public static Grace fromStartOf(Collection<Proc> keepers, Duration length, NodeView view) {
    return keepers.stream()
        .min(Comparator.comparing(Proc::startTicks))
        .map(oldest -> new Grace(view.processes().started(oldest), length))
        .orElse(NONE);
  }

  /** Whether it excuses the job now. One that is yet to begin does not. */
  public boolean holds(NodeView view) {
    return !since.isAfter(view.host().now().plus(SKEW)) && !hasRunOut(view);
  }

  /** Whether it is known to have begun, and is over. */
  public boolean hasRunOut(NodeView view) {
    return since.isBefore(view.host().now().minus(length));
  }
}
