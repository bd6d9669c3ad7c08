package gpuaudit.model.snapshot;

import gpuaudit.model.evidence.Program;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What bpf(2) says of some cgroup directories.
 *
 * @param programs by the kernel's program id, not yet turned into rules
 */
public record ProgramListing(Map<String, Entry> cgroups, Map<Long, Program> programs) {
  /**
   * One directory.
   *
   * @param failure why its programs could not be listed
   * @param effective what really runs there, inherited programs included
   */
  public record Entry(
      @Nullable String failure, int flags, List<Long> attached, List<Long> effective) {
    public static Entry failed(String why) {
      return new Entry(why, 0, List.of(), List.of());
    }
  }
}
