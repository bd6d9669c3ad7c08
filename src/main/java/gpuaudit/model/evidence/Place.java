package gpuaudit.model.evidence;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Processes that the kernel treats alike: the same cgroups, the same credentials.
 *
 * @param job null for an ordinary user's processes outside every job
 * @param step the part of the job, such as "batch"; empty if the scheduler has no such thing
 * @param wholeAllocationDue false where a step may rightly be narrower than its job
 * @param origin how processes outside every job got there
 * @param cgroups null if the kernel would not say
 */
public record Place(
    @Nullable JobId job,
    String step,
    boolean wholeAllocationDue,
    @Nullable Origin origin,
    String user,
    Credentials credentials,
    @Nullable Cgroups cgroups,
    List<Integer> pids) {

  public Place of(List<Integer> some) {
    return new Place(job, step, wholeAllocationDue, origin, user, credentials, cgroups, some);
  }

  public String where() {
    return cgroups == null ? "an unreadable cgroup" : cgroups.toString();
  }
}
