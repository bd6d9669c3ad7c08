package gpuaudit.command.history.store;

import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;

/**
 * Decides which files are too old. A clock that is set wrong must cost none, so a file's age is the
 * time that the later audits saw go by, and a leap of the clock adds nothing to it. The time that a
 * node was off looks like such a leap, and so only puts the end off.
 */
final class Expiry {
  /** A file expires whole, so it spans this at most. */
  static final long DAY = 86_400;

  /** Fewer steps than this show no pace. */
  private static final int STEPS_OF_A_PACE = 3;

  private Expiry() {}

  /**
   * How many of the oldest files have expired. {@code ends} has the time of each one's last audit.
   */
  static int count(List<Long> ends, long now, long days) {
    long[] steps =
        IntStream.range(0, ends.size())
            .mapToLong(i -> (i + 1 < ends.size() ? ends.get(i + 1) : now) - ends.get(i))
            .toArray();
    long leap = usualStep(steps) * 3 / 2;
    long age = 0;
    for (int i = steps.length - 1; i >= 0; i--) {
      age += Math.abs(steps[i]) > leap ? 0 : steps[i];
      if (age > days * DAY) {
        return i + 1;
      }
    }
    return 0;
  }

  /** A day, unless the node is audited more seldom, by a clock that has never gone back. */
  private static long usualStep(long[] steps) {
    long[] sorted = Arrays.stream(steps).sorted().toArray();
    return sorted.length < STEPS_OF_A_PACE || sorted[0] < 0
        ? DAY
        : Math.max(DAY, sorted[(sorted.length - 1) / 2]);
  }
}
