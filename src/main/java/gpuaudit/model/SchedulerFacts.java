package gpuaudit.model;

import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A scheduler that is present on the node.
 *
 * @param indices the scheduler's own name for each GPU that it manages, by GPU id
 * @param inferred the indices are a deduction
 * @param settings the values that decide isolation
 */
public record SchedulerFacts(
    String name,
    @Nullable String version,
    Map<String, String> indices,
    boolean inferred,
    Map<String, String> settings) {
  /** For a scheduler that has no names of its own for GPUs, and no settings that we show. */
  public SchedulerFacts(String name, @Nullable String version) {
    this(name, version, Map.of(), false, Map.of());
  }
}
