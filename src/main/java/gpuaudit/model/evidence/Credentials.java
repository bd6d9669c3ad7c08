package gpuaudit.model.evidence;

import java.util.List;

/** The ids that the kernel checks when a process opens a file. */
public record Credentials(long uid, long gid, List<Long> groups) {
  public static final Credentials ROOT = new Credentials(0, 0, List.of());

  public boolean inGroup(long group) {
    return gid == group || groups.contains(group);
  }
}
