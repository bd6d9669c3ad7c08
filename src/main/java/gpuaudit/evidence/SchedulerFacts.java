package gpuaudit.evidence;

import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A scheduler that is present on the node.
 *
 * @param title its name as people write it, such as "HTCondor"
 * @param seenWhenIdle false if it shows only while it has a job, so that its absence says nothing
 * @param indices the scheduler's own name for each GPU that it manages
 * @param inferred the indices are a deduction
 * @param settings the values that decide isolation
 */
public record SchedulerFacts(
    String name,
    String title,
    boolean seenWhenIdle,
    @Nullable String version,
    Map<GpuId, String> indices,
    boolean inferred,
    Map<String, String> settings) {}
