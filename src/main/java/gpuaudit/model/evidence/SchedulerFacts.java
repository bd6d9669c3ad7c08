package gpuaudit.model.evidence;

import gpuaudit.text.Words;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A scheduler that is present on the node.
 *
 * @param title its name as people write it, such as "HTCondor"
 * @param seenWhenIdle false if it shows only while it has a job, so that its absence says nothing
 * @param runs null for batch jobs
 * @param indices the scheduler's own name for each GPU that it manages
 * @param inferred the indices are a deduction
 * @param settings the values that decide isolation
 * @param sealed by cgroup, the only nodes within reach of a container that can make no device node
 */
public record SchedulerFacts(
    String name,
    String title,
    boolean seenWhenIdle,
    @Nullable Runs runs,
    @Nullable String version,
    Map<GpuId, String> indices,
    boolean inferred,
    Map<String, String> settings,
    @Nullable Map<String, List<String>> sealed) {
  /** What its jobs are. */
  public enum Runs {
    BATCH_JOBS,
    CONTAINERS,
    PODS;

    @Override
    public String toString() {
      return Words.kebab(this);
    }
  }

  public SchedulerFacts sealing(Map<String, List<String>> containers) {
    return new SchedulerFacts(
        name,
        title,
        seenWhenIdle,
        runs,
        version,
        indices,
        inferred,
        settings,
        containers.isEmpty() ? null : containers);
  }
}
