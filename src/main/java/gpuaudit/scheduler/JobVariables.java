package gpuaudit.scheduler;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The variables that a scheduler sets in a job. An audit never trusts them.
 *
 * @param job has the job's id
 * @param onNode is set only on the node that runs the job, not in a shell that submitted it
 * @param lists each names the job's GPUs, or some of them
 * @param always they are set whenever the job has a GPU
 */
public record JobVariables(
    String scheduler,
    String job,
    String onNode,
    List<String> lists,
    boolean always,
    @Nullable Counts counts) {
  /**
   * Those of a scheduler that also says how much a job has.
   *
   * @param shares is set in a job that has part of a GPU
   * @param step is set in a step, which may have fewer GPUs than its job
   */
  public record Counts(String gpus, String shares, String step) {}

  public static JobVariables of(String scheduler, String job, String onNode, String... lists) {
    return new JobVariables(scheduler, job, onNode, List.of(lists), false, null);
  }

  public JobVariables alwaysSet() {
    return new JobVariables(scheduler, job, onNode, lists, true, counts);
  }

  public JobVariables counting(Counts others) {
    return new JobVariables(scheduler, job, onNode, lists, always, others);
  }
}
