package gpuaudit.model.evidence;

import com.fasterxml.jackson.annotation.JsonInclude;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * What a job was given, according to a source that the job can't write.
 *
 * @param count how many GPUs or instances; more than {@code gpus} if the source doesn't say which
 * @param shared those of {@code gpus} that other jobs may rightly be given too
 * @param inferred which GPUs the scheduler's indices stand for is a deduction
 * @param exclusive no other job may run on the node
 * @param sharedNodesDue nodes such as /dev/nvidiactl come with a GPU; not so where each is
 *     requested
 * @param doubt why the source may be out of date or incomplete, so that a job which reaches other
 *     GPUs is neither isolated nor, on that alone, leaking
 * @param permitted others that it may open, although they are not its own and are not owed to it:
 *     those of the rest of its pod, or those that it was let in to watch
 */
public record Allocation(
    String source,
    List<GpuId> gpus,
    int count,
    List<GpuId> shared,
    boolean inferred,
    boolean exclusive,
    boolean sharedNodesDue,
    @Nullable Problem doubt,
    @JsonInclude(JsonInclude.Include.NON_EMPTY) List<GpuId> permitted) {

  /** A saved report has {@code permitted} only if there are any. */
  public Allocation {
    permitted = Objects.requireNonNullElse(permitted, List.of());
  }

  /** Exactly these, for this job alone, with the shared nodes. */
  public static Allocation of(String source, List<GpuId> gpus) {
    return new Allocation(
        source, gpus, gpus.size(), List.of(), false, false, true, null, List.of());
  }

  public Allocation counting(int value) {
    return new Allocation(
        source, gpus, value, shared, inferred, exclusive, sharedNodesDue, doubt, permitted);
  }

  public Allocation sharing(List<GpuId> value) {
    return new Allocation(
        source, gpus, count, value, inferred, exclusive, sharedNodesDue, doubt, permitted);
  }

  public Allocation inferredIf(boolean value) {
    return new Allocation(
        source, gpus, count, shared, value, exclusive, sharedNodesDue, doubt, permitted);
  }

  public Allocation exclusiveIf(boolean value) {
    return new Allocation(
        source, gpus, count, shared, inferred, value, sharedNodesDue, doubt, permitted);
  }

  public Allocation withSharedNodesIf(boolean value) {
    return new Allocation(
        source, gpus, count, shared, inferred, exclusive, value, doubt, permitted);
  }

  /** If it is also inferred, its count still holds. */
  public Allocation inDoubt(String why, String fix) {
    return doubting(Problem.onNode(Cause.ALLOCATION_IN_DOUBT, why, fix));
  }

  public Allocation doubting(@Nullable Problem value) {
    return new Allocation(
        source, gpus, count, shared, inferred, exclusive, sharedNodesDue, value, permitted);
  }

  public Allocation permitting(List<GpuId> value) {
    return new Allocation(
        source, gpus, count, shared, inferred, exclusive, sharedNodesDue, doubt, value);
  }

  /** Whether opening this GPU is within what it was allowed. */
  public boolean allows(GpuId gpu) {
    return gpus.contains(gpu) || permitted.contains(gpu);
  }
}
