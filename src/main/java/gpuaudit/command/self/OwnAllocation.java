package gpuaudit.command.self;

import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.JobId;
import gpuaudit.text.Words;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What this process's job or container was given.
 *
 * @param job null for a container that is in no job
 * @param source null if nothing says, and then the rest means nothing
 * @param gpus null if only their number is known
 * @param whole false in a step or a task, which may rightly get fewer
 * @param exclusive the job has the node to itself, so there is nobody to leak to
 */
record OwnAllocation(
    @Nullable JobId job,
    @Nullable String source,
    @Nullable List<Gpu> gpus,
    int count,
    boolean whole,
    boolean exclusive) {
  static OwnAllocation unknown(@Nullable JobId job) {
    return new OwnAllocation(job, null, null, 0, false, false);
  }

  static OwnAllocation of(@Nullable JobId job, String source, List<Gpu> gpus, boolean whole) {
    return new OwnAllocation(job, source, gpus, gpus.size(), whole, false);
  }

  static OwnAllocation counted(@Nullable JobId job, String source, int count, boolean whole) {
    return new OwnAllocation(job, source, count == 0 ? List.of() : null, count, whole, false);
  }

  boolean isKnown() {
    return source != null;
  }

  /** "Job 42 was given GPU 0", "This container was given 2 GPUs". */
  String sentence() {
    return (job == null ? "This container" : "Job " + job.local())
        + " was given "
        + (gpus == null ? Words.count(count, "GPU") : Gpu.describe(gpus));
  }
}
