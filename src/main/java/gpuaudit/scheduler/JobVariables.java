package gpuaudit.scheduler;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The variables that a scheduler sets in a job. An audit never trusts them.
 *
 * @param job has the job's id
 * @param onNode is set only on the node that runs the job, not in a shell that submitted it
 * @param lists each names the job's GPUs, or some of them
 * @param request how a user asks for a GPU, if the lists are set in every job that has one
 */
public record JobVariables(
    String scheduler,
    String job,
    String onNode,
    List<String> lists,
    @Nullable Counts counts,
    @Nullable String request) {
  /**
   * Those of a scheduler that also says how much a job has.
   *
   * @param shares is set in a job that has part of a GPU
   * @param step is set in a step, which may have fewer GPUs than its job
   */
  public record Counts(String gpus, String shares, String step) {}

  public static JobVariables of(String scheduler, String job, String onNode, String... lists) {
    return new JobVariables(scheduler, job, onNode, List.of(lists), null, null);
  }

  /** For a scheduler that sets the lists in every job that has asked for a GPU in this way. */
  public JobVariables alwaysSetAfter(String asking) {
    return new JobVariables(scheduler, job, onNode, lists, counts, asking);
  }

  public JobVariables counting(Counts others) {
    return new JobVariables(scheduler, job, onNode, lists, others, request);
  }
}
