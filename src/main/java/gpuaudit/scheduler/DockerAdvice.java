package gpuaudit.scheduler;

import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.Diagnosis;

/** Docker's containers are outside the job that starts them, so it must hand over its own GPUs. */
public final class DockerAdvice {
  /** Inside a confined job, nvidia-smi lists only the job's GPUs. */
  public static final String WHAT_IT_SEES =
      "$(nvidia-smi --query-gpu=uuid --format=csv,noheader | paste -sd,)";

  private DockerAdvice() {}

  /**
   * The fix for a container that is outside every job.
   *
   * @param trace the options by which a container is known to be its job's
   * @param gpus shell text that, in a job, gives its GPUs' UUIDs
   */
  public static Diagnosis of(String scheduler, String trace, String gpus) {
    return of(
        scheduler,
        trace,
        gpus,
        "Rootless Podman and Apptainer need none of that, since they stay in the job's cgroup.");
  }

  /** {@code otherwise} is the scheduler's own way to run containers. */
  public static Diagnosis of(String scheduler, String trace, String gpus, String otherwise) {
    return Diagnosis.advice(
        scheduler,
        Cause.CONTAINER,
        String.format(
            "Have each job hand Docker only its own GPUs, and say whose the container is: `docker"
                + " run %s --gpus \"\\\"device=%s\\\"\"`. %s Stop a container that no job has"
                + " started.",
            trace, gpus, otherwise));
  }
}
