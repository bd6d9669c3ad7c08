package gpuaudit.model.evidence;

import gpuaudit.text.Words;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What the kernel answered to a process with a place's credentials.
 *
 * @param note why the probe did not run inside the place
 * @param micros how long it was in the place's cgroups
 * @param asRoot the same as root, which gets past file modes to the cgroup's own answer; tried only
 *     where file modes hid that
 */
public record Probe(
    Outcome outcome,
    @Nullable String note,
    long micros,
    List<Attempt> attempts,
    List<Attempt> asRoot) {

  /** How far the probe got. */
  public enum Outcome {
    INSIDE,
    /** It ran with the place's credentials and v1 cgroup, but stayed out of the v2 cgroup. */
    BESIDE,
    SKIPPED,
    /** It went in and never answered. */
    LOST;

    @Override
    public String toString() {
      return Words.kebab(this);
    }
  }

  /** The nodes that gave one set of results. */
  public record Attempt(String call, Errno read, Errno write, Errno readWrite, List<String> nodes) {
    public Errno result(Access way) {
      return way == Access.READ ? read : way == Access.WRITE ? write : readWrite;
    }
  }

  public static Probe without(Outcome outcome, String note) {
    return new Probe(outcome, note, 0, List.of(), List.of());
  }
}
