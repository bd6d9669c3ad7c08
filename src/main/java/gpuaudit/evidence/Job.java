package gpuaudit.evidence;

import org.jspecify.annotations.Nullable;

/**
 * A running or suspended job.
 *
 * @param scheduler whose diagnoses apply to it
 * @param name chosen by its owner, so hostile text
 * @param allocation null if no trusted source gave one, which is not the same as an empty one
 */
public record Job(
    JobId id,
    String scheduler,
    String user,
    String name,
    boolean suspended,
    @Nullable Allocation allocation) {

  public Job given(@Nullable Allocation other) {
    return new Job(id, scheduler, user, name, suspended, other);
  }

  /** "job 42 (ana)". */
  public String title() {
    return (id.isCgroup() ? "cgroup " : "job ") + id.local() + " (" + user + ")";
  }
}
