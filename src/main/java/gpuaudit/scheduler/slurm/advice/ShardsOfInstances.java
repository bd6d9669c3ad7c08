package gpuaudit.scheduler.slurm.advice;

import gpuaudit.model.evidence.Allocation;
import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.Diagnosis;
import gpuaudit.model.evidence.Inventory;
import gpuaudit.model.evidence.Job;
import gpuaudit.model.evidence.JobId;
import gpuaudit.model.evidence.Symptom;
import gpuaudit.model.snapshot.Claim;
import gpuaudit.scheduler.slurm.conf.SlurmNames;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Slurm 22.05 gives a shard of a MIG instance only the first of the instance's three files. */
public final class ShardsOfInstances {
  private ShardsOfInstances() {}

  public static Optional<Diagnosis> of(
      @Nullable String release, List<Claim> claims, Inventory inventory) {
    List<JobId> jobs =
        claims.stream()
            .map(Claim::job)
            .filter(job -> hasShareOfAnInstance(job, inventory))
            .map(Job::id)
            .toList();
    if (jobs.isEmpty() || release == null || !release.startsWith("22.")) {
      return Optional.empty();
    }
    return Optional.of(
        Diagnosis.of(SlurmNames.ID, Cause.SLURM_MIG_SHARDS)
            .jobs(jobs)
            .saying(
                "It has a shard of a MIG instance, for which Slurm "
                    + release
                    + " allows the card and not the instance's capabilities.",
                "Upgrade Slurm. Until then, take the shards off the MIG instances in slurm.conf and"
                    + " gres.conf, and have jobs ask for whole instances.")
            .explaining(Symptom.LOCKED_OUT));
  }

  private static boolean hasShareOfAnInstance(Job job, Inventory inventory) {
    Allocation given = job.allocation();
    return given != null
        && inventory.withIds(given.shared()).stream().anyMatch(gpu -> gpu.mig() != null);
  }
}
