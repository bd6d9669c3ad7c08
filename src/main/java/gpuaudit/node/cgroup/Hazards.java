package gpuaudit.node.cgroup;

import gpuaudit.host.Excerpt;
import gpuaudit.host.Host;
import java.io.IOException;
import java.io.UncheckedIOException;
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
    /**
     * One cgroup. A controller is handed down from the top, so where a cgroup lacks one, there is
     * no such limit to look for below it.
     */
    private record Level(Hazards hazards, boolean pidsBelow, boolean memoryBelow) {}

    private static final Level ABOVE_THE_TOP = new Level(NONE, true, true);

    private final Map<Path, Level> known = new HashMap<>();
    private final Host host;

    public Reader(Host host) {
      this.host = host;
    }

    /** Looks at {@code dir} and at each cgroup above it, up to {@code top}. */
    public Hazards of(Path dir, Path top) {
      return level(dir, top).hazards;
    }

    private Level level(Path dir, Path top) {
      Level level = known.get(dir);
      if (level == null) {
        Path parent = dir.getParent();
        boolean isTop = dir.equals(top);
        Level above = parent == null || isTop ? ABOVE_THE_TOP : level(parent, top);
        // At the top, only cgroup.events tells of a freeze that was ordered out of our sight.
        boolean frozen =
            isTop
                ? mayHave(dir.resolve("cgroup.events"), "frozen 1")
                : mayHave(dir.resolve("cgroup.freeze"), "1");
        boolean pids = above.pidsBelow && mayExist(dir.resolve("pids.max"));
        boolean memory = above.memoryBelow && mayExist(dir.resolve("memory.max"));
        Hazards hazards =
            new Hazards(
                above.hazards.frozen || frozen,
                above.hazards.shortOfPids || (pids && !hasSpare(dir, "pids", PIDS)),
                above.hazards.hasRoom && (!memory || hasSpare(dir, "memory", BYTES)));
        // The root cgroup has every controller, and no file for a limit.
        level = new Level(hazards, pids || isTop, memory || isTop);
        known.put(dir, level);
      }
      return level;
    }

    private boolean mayExist(Path file) {
      try {
        return host.exists(file);
      } catch (UncheckedIOException unknown) {
        return true;
      }
    }

    private boolean mayHave(Path file, String text) {
      try {
        return host.read(file, Excerpt.WHOLE).orElse("").contains(text);
      } catch (IOException unreadable) {
        return true;
      }
    }

    private boolean hasSpare(Path dir, String controller, long wanted) {
      String max = host.ifReadable(dir.resolve(controller + ".max"), Excerpt.WHOLE).orElse("");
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
