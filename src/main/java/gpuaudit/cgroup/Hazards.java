package gpuaudit.cgroup;

import gpuaudit.host.HostFiles;
import java.nio.file.Path;

/**
 * What could go wrong for a process that enters a v2 cgroup. The v1 devices hierarchy has no such
 * hazards: it neither freezes nor counts anything.
 *
 * @param frozen it is frozen or on its way there, so a probe would hang
 * @param hasRoom no memory limit above it is close. One page too many gets a job OOM-killed
 */
public record Hazards(boolean frozen, boolean hasRoom) {
  /** A probe's open() takes a few pages. The rest is for what the job takes in the meantime. */
  private static final long ROOM = 64L << 20;

  public static final Hazards NONE = new Hazards(false, true);

  /** Looks at {@code dir} and at each cgroup above it, up to {@code top}. */
  public static Hazards of(Path dir, Path top) {
    boolean frozen = HostFiles.value(dir.resolve("cgroup.events")).orElse("").contains("frozen 1");
    boolean hasRoom = true;
    for (Path level = dir; level != null && level.startsWith(top); level = level.getParent()) {
      frozen |= HostFiles.value(level.resolve("cgroup.freeze")).orElse("0").equals("1");
      hasRoom &= hasRoom(level);
    }
    return new Hazards(frozen, hasRoom);
  }

  private static boolean hasRoom(Path level) {
    Path limit = level.resolve("memory.max");
    String max = HostFiles.exists(limit) ? HostFiles.value(limit).orElse("") : "max";
    if (max.equals("max")) {
      return true;
    }
    try {
      return Long.parseLong(max)
              - Long.parseLong(HostFiles.value(level.resolve("memory.current")).orElse(""))
          >= ROOM;
    } catch (NumberFormatException unreadable) {
      return false;
    }
  }
}
