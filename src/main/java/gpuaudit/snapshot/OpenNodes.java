package gpuaudit.snapshot;

import gpuaudit.evidence.OwnDev;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Which processes have which nodes open. The kernel checks a policy only at open(), so a descriptor
 * outlives every rule.
 *
 * @param byThread node paths, by the thread id that was asked about
 * @param failure why the answer is not whole, if it isn't
 * @param ownDevs those of the watched threads that have a /dev of their own
 * @param gone the watched threads that ended before that could be seen
 */
public record OpenNodes(
    Map<Integer, List<String>> byThread,
    @Nullable String failure,
    @Nullable List<Dev> ownDevs,
    @Nullable List<Integer> gone) {
  /** A /dev, and the threads that have it. */
  public record Dev(OwnDev dev, List<Integer> threads) {}

  public OpenNodes(Map<Integer, List<String>> byThread, @Nullable String failure) {
    this(byThread, failure, null, null);
  }
}
