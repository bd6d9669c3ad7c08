package gpuaudit.scheduler.slurm;

import gpuaudit.host.Deadline;
import gpuaudit.host.EmptyCgroups;
import gpuaudit.host.HostFiles;
import gpuaudit.host.Proc;
import gpuaudit.host.RawPath;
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
  static void remove(Collection<String> entered, List<JobProcesses> jobs, Deadline deadline) {
    Deadline patience = deadline.atMost(LAST_MOMENTS);
    for (String dir : entered) {
      StepPath path = StepPath.parse(dir).orElse(null);
      if (path == null
          || !HostFiles.value(RawPath.toPath(dir + "/cgroup.procs"))
              .filter(String::isEmpty)
              .isPresent()) {
        continue;
      }
      for (JobProcesses job : jobs) {
        Proc stepd = job.stepds().get(path.step());
        boolean itsJob =
            job.members().stream()
                .flatMap(member -> member.process().cgroups().values().stream())
                .anyMatch(cgroup -> cgroup.contains(path.job()) && dir.endsWith(cgroup));
        if (itsJob && stepd != null && hasEnded(stepd, patience)) {
          EmptyCgroups.remove(RawPath.toPath(path.jobPath() + "/step_" + path.step()));
          // The kernel refuses while another step is in it.
          if (job.stepds().values().stream().noneMatch(Proc::stillRuns)) {
            EmptyCgroups.removeLeaf(RawPath.toPath(path.jobPath()));
          }
        }
      }
    }
  }

  private static boolean hasEnded(Proc stepd, Deadline patience) {
    while (stepd.stillRuns()) {
      if (!patience.pause(10)) {
        return false;
      }
    }
    return true;
  }
}
