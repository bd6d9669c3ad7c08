package gpuaudit.scheduler.slurm.jobs;

import gpuaudit.host.Budget;
import gpuaudit.host.Cleanup;
import gpuaudit.host.Deadline;
import gpuaudit.model.snapshot.Proc;
import gpuaudit.model.snapshot.RawPath;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BooleanSupplier;

/**
 * Slurm gives up on removing a step's cgroup if a probe is in it at that moment. On v1 the leftover
 * keeps its old denials, and a requeue of the job can then open no GPU. So we finish the removal.
 */
public final class Leftovers {
  /**
   * Most slurmstepds exit within moments of removing their cgroups. That of a cancelled step first
   * tries for 2.3 seconds to reach its srun.
   */
  private static final Duration LAST_MOMENTS = Duration.ofSeconds(3);

  private Leftovers() {}

  /** Touches only cgroups that this scan entered, that are empty and whose step has ended. */
  public static void remove(
      Cleanup cleanup, Collection<String> entered, List<JobProcesses> jobs, Deadline deadline) {
    Deadline patience = Budget.LEFTOVERS.of(deadline).atMost(LAST_MOMENTS);
    Map<Path, JobProcesses> upset = new LinkedHashMap<>();
    for (String dir : entered) {
      Path leaf = RawPath.toPath(dir);
      StepPath path = cleanup.isEmpty(leaf) ? StepPath.parse(dir).orElse(null) : null;
      if (path == null) {
        continue;
      }
      for (JobProcesses job : jobs) {
        Proc stepd = job.stepds().get(path.step());
        boolean itsJob =
            job.members().stream()
                .flatMap(member -> member.process().cgroups().values().stream())
                .anyMatch(cgroup -> cgroup.contains(path.job()) && dir.endsWith(cgroup));
        if (itsJob && stepd != null) {
          // Slurm has not yet tried to remove a step in which some task still runs.
          boolean ending =
              job.members().stream()
                  .filter(member -> member.step().equals(path.step()))
                  .noneMatch(member -> cleanup.stillRuns(member.process()));
          if (ends(stepd, () -> ending && cleanup.isEmpty(leaf), cleanup, patience)) {
            cleanup.removeTree(RawPath.toPath(path.jobPath() + "/step_" + path.step()));
            upset.put(RawPath.toPath(path.jobPath()), job);
          }
        }
      }
    }
    // A step that still has its cgroup will remove the job's when it ends. One that has none may
    // have tried already, while the leftover was in the way, or may only just be starting.
    upset.forEach(
        (cgroup, job) -> {
          if (job.stepds().values().stream()
              .allMatch(stepd -> ends(stepd, () -> cleanup.isLeaf(cgroup), cleanup, patience))) {
            cleanup.remove(cgroup);
          }
        });
  }

  /** Waits for a slurmstepd to exit, for as long as that is worth waiting for. */
  private static boolean ends(
      Proc stepd, BooleanSupplier worthIt, Cleanup cleanup, Deadline patience) {
    while (cleanup.stillRuns(stepd)) {
      if (!worthIt.getAsBoolean() || !patience.pause(10)) {
        return false;
      }
    }
    return true;
  }
}
