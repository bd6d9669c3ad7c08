package gpuaudit.collect.cgroup;

import gpuaudit.host.Excerpt;
import gpuaudit.host.Host;
import java.io.IOException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;

/**
 * What could go wrong for a process that enters a v2 cgroup. The v1 devices hierarchy has no such
 * hazards: it neither freezes nor counts anything.
 *
 * @param frozen it is frozen or on its way there, so a probe would hang
 * @param shortOfPids a probe would count against a limit that is close, and a fork could fail
 * @param hasRoom no memory limit above it is close. One page too many gets a job OOM-killed
 */
public record Hazards(boolean frozen, boolean shortOfPids, boolean hasRoom) {
  /** A probe's open() takes a few pages. The rest is for what the job takes in the meantime. */
  private static final long BYTES = 64L << 20;

  private static final long PIDS = 8;

  public static final Hazards NONE = new Hazards(false, false, true);

  /** Why no probe may go in, if none may. */
  public Optional<String> barrier() {
    return Optional.ofNullable(
        frozen ? "it is frozen" : shortOfPids ? "it is near its limit of processes" : null);
  }

  /** Reads each cgroup once, however many places lie below it. */
  public static final class Reader {
    private final Map<Path, Hazards> known = new HashMap<>();
    private final Host host;

    public Reader(Host host) {
      this.host = host;
    }

    /** Looks at {@code dir} and at each cgroup above it, up to {@code top}. */
    public Hazards of(Path dir, Path top) {
      Hazards hazards = known.get(dir);
      if (hazards == null) {
        Path parent = dir.getParent();
        Hazards above = parent == null || dir.equals(top) ? NONE : of(parent, top);
        // At the top, only cgroup.events tells of a freeze that was ordered out of our sight.
        boolean frozen =
            dir.equals(top)
                ? mayHave(dir.resolve("cgroup.events"), "frozen 1")
                : mayHave(dir.resolve("cgroup.freeze"), "1");
        hazards =
            new Hazards(
                above.frozen || frozen,
                above.shortOfPids || !hasSpare(dir, "pids", PIDS),
                above.hasRoom && hasSpare(dir, "memory", BYTES));
        known.put(dir, hazards);
      }
      return hazards;
    }

    private boolean mayHave(Path file, String text) {
      try {
        return host.read(file, Excerpt.WHOLE).orElse("").contains(text);
      } catch (IOException unreadable) {
        return true;
      }
    }

    private boolean hasSpare(Path dir, String controller, long wanted) {
      Path limit = dir.resolve(controller + ".max");
      String max = host.exists(limit) ? host.ifReadable(limit, Excerpt.WHOLE).orElse("") : "max";
      try {
        return max.equals("max")
            || Long.parseLong(max)
                    - Long.parseLong(
                        host.ifReadable(dir.resolve(controller + ".current"), Excerpt.WHOLE)
                            .orElse(""))
                >= wanted;
      } catch (NumberFormatException unreadable) {
        return false;
      }
    }
  }
}
