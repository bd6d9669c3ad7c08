package gpuaudit.model;

import java.util.List;
import java.util.Map;

/**
 * What bpf(2) says of some cgroup directories.
 *
 * @param programs by the kernel's program id, not yet turned into rules
 */
public record ProgramListing(Map<String, Entry> cgroups, Map<Long, Program> programs) {
  /**
   * One directory.
   *
   * @param error the name of an errno, or "OK"
   * @param effective what really runs there, inherited programs included
   */
  public record Entry(String error, int flags, List<Long> attached, List<Long> effective) {}
}
