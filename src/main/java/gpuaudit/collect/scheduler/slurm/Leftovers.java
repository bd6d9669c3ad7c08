package gpuaudit.collect.scheduler.slurm;

import gpuaudit.host.Cleanup;
import gpuaudit.host.Deadline;
import gpuaudit.snapshot.Proc;
import gpuaudit.snapshot.RawPath;
import java.time.Duration;
import java.util.Collection;
import java.util.List;

/**
 * Slurm gives up on removing a step's cgroup if a probe is in it at that moment. On v1 the leftover
 * keeps its old denials, and a requeue of the job can then open no GPU. So we finish the removal.
 */
final class Leftovers {
  /** slurmstepd exits within moments of removing its cgroups. */
  private static final Duration LAST_MOMENTS = Duration.ofMillis(250);

  private Leftovers() {}

  /** Touches only cgroups that this scan entered, that are empty and whose step has ended. */
  static void remove(
      Cleanup cleanup, Collection<String> entered, List<JobProcesses> jobs, Deadline deadline) {
    Deadline patience = deadline.atMost(LAST_MOMENTS);
    for (String dir : entered) {
      StepPath path =
          cleanup.isEmpty(RawPath.toPath(dir)) ? StepPath.parse(dir).orElse(null) : null;
      if (path == null) {
        continue;
      }
      for (JobProcesses job : jobs) {
        Proc stepd = job.stepds().get(path.step());
        boolean itsJob =
            job.members().stream()
                .flatMap(member -> member.process().cgroups().values().stream())
                .anyMatch(cgroup -> cgroup.contains(path.job()) && dir.endsWith(cgroup));
        if (itsJob && stepd != null && hasEnded(stepd, cleanup, patience)) {
          cleanup.removeTree(RawPath.toPath(path.jobPath() + "/step_" + path.step()));
          // The kernel refuses while another step is in it.
          if (job.stepds().values().stream().noneMatch(cleanup::stillRuns)) {
            cleanup.remove(RawPath.toPath(path.jobPath()));
          }
        }
      }
    }
  }

  private static boolean hasEnded(Proc stepd, Cleanup cleanup, Deadline patience) {
    while (cleanup.stillRuns(stepd)) {
      if (!patience.pause(10)) {
        return false;
      }
    }
    return true;
  }
}
