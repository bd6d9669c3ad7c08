package gpuaudit.audit.reach;

import gpuaudit.model.evidence.Allocation;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.GpuId;
import gpuaudit.model.evidence.Inventory;
import gpuaudit.model.evidence.JobId;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/** Corrects the jobs' GPUs by what they reach, where the map from index to GPU is a deduction. */
final class Inference {
  private Inference() {}

  static List<JobReach> correct(List<JobReach> asMapped, Inventory inventory) {
    List<JobReach> jobs = new ArrayList<>();
    List<JobReach> misplaced = new ArrayList<>();
    Set<Gpu> taken = new HashSet<>();
    for (JobReach job : asMapped) {
      if (isMisplaced(job)) {
        misplaced.add(job);
        jobs.add(job);
      } else {
        JobReach settled = ifConfined(job, asMapped, inventory);
        taken.addAll(settled.given());
        jobs.add(settled);
      }
    }
    // Only a leak gets this far, so a healthy node never loads JGraphT.
    if (!misplaced.isEmpty()) {
      Map<JobId, List<Gpu>> likeliest =
          new GpuMatching(inventory, asMapped).assign(misplaced, taken);
      jobs.replaceAll(job -> job.given(likeliest.getOrDefault(job.job().id(), job.given())));
    }
    return List.copyOf(jobs);
  }

  /** It leaks, and it can't reach what the map says is its own. */
  private static boolean isMisplaced(JobReach job) {
    return doubtsTheMap(job)
        && !looksConfined(job)
        && job.unknown().isEmpty()
        && !job.reached().containsAll(job.given());
  }

  /**
   * A job that reaches no more units than it was given, none of them another job's, is isolated,
   * and the map was wrong.
   */
  private static JobReach ifConfined(JobReach job, List<JobReach> all, Inventory inventory) {
    if (!doubtsTheMap(job) || !looksConfined(job) || isContested(job, all)) {
      return job;
    }
    List<GpuId> ids =
        Stream.concat(job.reached().stream(), job.given().stream())
            .map(Gpu::id)
            .distinct()
            .limit(job.count())
            .toList();
    return job.given(inventory.withIds(ids));
  }

  private static boolean doubtsTheMap(JobReach job) {
    Allocation allocation = job.job().allocation();
    return allocation != null && allocation.inferred() && !job.given().containsAll(job.reached());
  }

  private static boolean isContested(JobReach job, List<JobReach> all) {
    return all.stream()
        .filter(
            other -> !other.job().id().equals(job.job().id()) && !(shares(job) && shares(other)))
        .anyMatch(other -> !Collections.disjoint(job.reached(), surelyOwn(other)));
  }

  /** An inferred allocation is no surer than ours, so then only a confined job's reach counts. */
  private static List<Gpu> surelyOwn(JobReach job) {
    Allocation allocation = job.job().allocation();
    if (allocation != null && !allocation.inferred()) {
      return job.given();
    }
    return looksConfined(job) ? job.reached() : List.of();
  }

  private static boolean looksConfined(JobReach job) {
    return job.job().allocation() != null
        && job.unknown().isEmpty()
        && job.reached().size() <= job.count();
  }

  private static boolean shares(JobReach job) {
    Allocation allocation = job.job().allocation();
    return allocation != null && !allocation.shared().isEmpty();
  }
}
