package gpuaudit.model;

import org.jspecify.annotations.Nullable;

/**
 * A running or suspended job.
 *
 * @param id the scheduler's name, a colon, and the scheduler's own id
 * @param scheduler whose diagnoses apply to it
 * @param name chosen by its owner, so hostile text
 * @param allocation null if no trusted source gave one, which is not the same as an empty one
 */
public record Job(
    String id,
    String scheduler,
    String user,
    String name,
    boolean suspended,
    @Nullable Allocation allocation) {

  public String localId() {
    return id.substring(id.indexOf(':') + 1);
  }

  public Job given(@Nullable Allocation other) {
    return new Job(id, scheduler, user, name, suspended, other);
  }

  /** Whether an admin who typed this means this job: "42" and "slurm:42" both do. */
  public boolean answersTo(String typed) {
    return typed.equals(id) || typed.equals(localId());
  }

  /** "job 42 (ana)". */
  public String title() {
    return (id.startsWith("cgroup:") ? "cgroup " : "job ") + localId() + " (" + user + ")";
  }
}
