package gpuaudit.model.evidence;

import java.util.List;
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
 */
public record Allocation(
    String source,
    List<GpuId> gpus,
    int count,
    List<GpuId> shared,
    boolean inferred,
    boolean exclusive,
    boolean sharedNodesDue,
    @Nullable Problem doubt) {

  /** Exactly these, for this job alone, with the shared nodes. */
  public static Allocation of(String source, List<GpuId> gpus) {
    return new Allocation(source, gpus, gpus.size(), List.of(), false, false, true, null);
  }

  public Allocation counting(int value) {
    return new Allocation(source, gpus, value, shared, inferred, exclusive, sharedNodesDue, doubt);
  }

  public Allocation sharing(List<GpuId> value) {
    return new Allocation(source, gpus, count, value, inferred, exclusive, sharedNodesDue, doubt);
  }

  public Allocation inferredIf(boolean value) {
    return new Allocation(source, gpus, count, shared, value, exclusive, sharedNodesDue, doubt);
  }

  public Allocation exclusiveIf(boolean value) {
    return new Allocation(source, gpus, count, shared, inferred, value, sharedNodesDue, doubt);
  }

  public Allocation withSharedNodesIf(boolean value) {
    return new Allocation(source, gpus, count, shared, inferred, exclusive, value, doubt);
  }

  /** If it is also inferred, its count still holds. */
  public Allocation inDoubt(String why, String fix) {
    return doubting(Problem.onNode(Cause.ALLOCATION_IN_DOUBT, why, fix));
  }

  public Allocation doubting(@Nullable Problem value) {
    return new Allocation(source, gpus, count, shared, inferred, exclusive, sharedNodesDue, value);
  }
}
