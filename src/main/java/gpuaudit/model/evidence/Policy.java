package gpuaudit.model.evidence;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The device rules over one cgroup, in one hierarchy.
 *
 * @param levels from the root down to the cgroup itself
 * @param problem why the rules could not be read; the levels then say nothing
 */
public record Policy(int version, String path, List<Level> levels, @Nullable String problem) {
  /** A cgroup on the way down, with its devices.list (v1) or its own programs (v2). */
  public record Level(String path, List<DeviceRule> devicesList, List<Attachment> programs) {}

  /**
   * A program on a cgroup.
   *
   * @param program the key of its {@link Program}
   * @param flags "multi", "override" or "none"
   * @param effective false if a program lower down replaces it
   */
  public record Attachment(long id, String program, String flags, boolean effective) {}

  public static Policy unreadable(int version, String path, String problem) {
    return new Policy(version, path, List.of(), problem);
  }

  /** On v1 the kernel consults only the cgroup's own list. */
  public List<DeviceRule> devicesList() {
    return levels.isEmpty() ? List.of() : levels.get(levels.size() - 1).devicesList();
  }

  /** On v2 each of these must allow an access. */
  public List<Attachment> effective() {
    return levels.stream()
        .flatMap(level -> level.programs().stream())
        .filter(Attachment::effective)
        .toList();
  }
}
