package gpuaudit.model;

import org.jspecify.annotations.Nullable;

/** Something that a collector could not establish. It becomes an {@code unverified} finding. */
public record Problem(String cause, @Nullable String job, String message, String fix) {
  /** The cause for a job of a scheduler that hands out no GPUs at all. */
  public static final String NOTHING_ALLOCATES = "nothing-allocates";

  public static Problem noAllocation(Job job, String why, String fix) {
    return new Problem(
        "allocation-unknown",
        job.id(),
        "What " + job.title() + " was given is unknown: " + why + ".",
        fix);
  }

  public static Problem onNode(String cause, String message, String fix) {
    return new Problem(cause, null, message, fix);
  }
}
