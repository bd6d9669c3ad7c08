package gpuaudit.command.accept;

import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.Inventory;
import gpuaudit.model.report.JobResult;
import java.util.List;

/** Judges what a shell could open once it had taken a way into a job: a wrapper, or a login. */
final class WayIn {
  private WayIn() {}

  /**
   * {@code who} is the subject of a sentence, and {@code ifLeaking} the cause if it opens more than
   * the job.
   */
  static CaseResult judge(
      String who, String output, JobResult job, Inventory inventory, Cause ifLeaking) {
    if (!CanaryOutput.hasStep(output)) {
      String said = CanaryOutput.complaint(output);
      return CaseResult.unknown(
          Cause.WAY_NOT_TAKEN, who + " did not run /bin/sh" + (said.isEmpty() ? "." : ": " + said));
    }
    List<Gpu> triable = CanaryOutput.triable(inventory);
    List<Gpu> opened = CanaryOutput.opened(output, true, triable);
    List<Gpu> given = inventory.withIds(job.given());
    String seen =
        "%s can open %s, and job %s was given %s."
            .formatted(
                who,
                opened.isEmpty() ? "no GPU" : Gpu.describe(opened),
                job.id().local(),
                Gpu.describe(given));
    // What the job itself opens has been judged, and may be waived.
    if (!inventory.withIds(job.reaches()).containsAll(opened)) {
      return CaseResult.failed(ifLeaking, seen);
    }
    return opened.containsAll(given.stream().filter(triable::contains).toList())
        ? CaseResult.passed(seen)
        : CaseResult.failed(Cause.WAY_LOCKED_OUT, seen);
  }
}
