package gpuaudit.model.evidence;

import org.jspecify.annotations.Nullable;

/** Something that a collector could not establish. It becomes an {@code unverified} finding. */
public record Problem(Cause cause, @Nullable JobId job, String message, @Inlined Fix fix) {
  public static Problem of(Cause cause, @Nullable JobId job, String message, String fix) {
    return new Problem(cause, job, message, Fix.of(fix));
  }

  public static Problem noAllocation(Job job, String why, String fix) {
    return noAllocation(job, why, Fix.of(fix));
  }

  public static Problem noAllocation(Job job, String why, Fix fix) {
    return new Problem(
        Cause.ALLOCATION_UNKNOWN,
        job.id(),
        "What " + job.title() + " was given is unknown: " + why + ".",
        fix);
  }

  public static Problem onNode(Cause cause, String message, String fix) {
    return of(cause, null, message, fix);
  }
}
