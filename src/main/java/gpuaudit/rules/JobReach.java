package gpuaudit.rules;

import gpuaudit.model.Allocation;
import gpuaudit.model.Evidence;
import gpuaudit.model.Gpu;
import gpuaudit.model.Inventory;
import gpuaudit.model.Job;
import gpuaudit.model.Words;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * What a job was given, beside what its places can open.
 *
 * @param given its allocation, corrected by what it reaches where the scheduler's map is inferred
 * @param alone it holds the whole node, so there is nobody to leak to
 */
record JobReach(
    Job job,
    List<PlaceReach> places,
    List<Gpu> given,
    List<Gpu> reached,
    List<Gpu> unknown,
    boolean alone) {

  static JobReach of(Job job, List<PlaceReach> places, Evidence evidence) {
    List<Gpu> reached = new ArrayList<>();
    List<Gpu> unknown = new ArrayList<>();
    for (Gpu gpu : evidence.inventory().gpus()) {
      Answer any = Answer.DENY;
      for (PlaceReach place : places) {
        any = any.or(place.reaches(gpu));
      }
      if (any != Answer.DENY) {
        (any == Answer.ALLOW ? reached : unknown).add(gpu);
      }
    }
    Allocation allocation = job.allocation();
    List<Gpu> given =
        allocation == null ? List.of() : evidence.inventory().withIds(allocation.gpus());
    return new JobReach(
        job,
        places,
        given,
        reached,
        unknown,
        allocation != null && allocation.exclusive() && evidence.jobs().size() == 1);
  }

  /**
   * Where the map from index to GPU is a deduction, a job that reaches no more units than it was
   * given, none of them another job's, is isolated, and the map was wrong.
   */
  JobReach withInference(List<JobReach> all, Inventory inventory) {
    Allocation allocation = job.allocation();
    if (allocation == null || !allocation.inferred() || given.containsAll(reached)) {
      return this;
    }
    if (!looksConfined()) {
      return reached.containsAll(given) || !unknown.isEmpty()
          ? this
          : withLikeliest(all, allocation.count(), inventory);
    }
    boolean contested =
        all.stream()
            .filter(other -> !other.job.equals(job) && !(shares() && other.shares()))
            .anyMatch(other -> !Collections.disjoint(reached, other.surelyOwn()));
    if (contested) {
      return this;
    }
    Set<String> ids =
        Stream.concat(reached.stream(), given.stream())
            .map(Gpu::id)
            .distinct()
            .limit(allocation.count())
            .collect(Collectors.toSet());
    return new JobReach(job, places, inventory.withIds(ids), reached, unknown, alone);
  }

  /**
   * It leaks, and can't reach what the map says is its own. Likelier are those that fewest reach.
   */
  private JobReach withLikeliest(List<JobReach> all, int count, Inventory inventory) {
    Comparator<Gpu> rivals =
        Comparator.comparing(
            gpu -> all.stream().filter(other -> other.reached.contains(gpu)).count());
    List<String> ids = reached.stream().sorted(rivals).limit(count).map(Gpu::id).toList();
    return new JobReach(job, places, inventory.withIds(ids), reached, unknown, alone);
  }

  /** An inferred allocation is no surer than ours, so then only a confined job's reach counts. */
  private List<Gpu> surelyOwn() {
    Allocation allocation = job.allocation();
    return allocation != null && !allocation.inferred()
        ? given
        : looksConfined() ? reached : List.of();
  }

  private boolean looksConfined() {
    Allocation allocation = job.allocation();
    return allocation != null && unknown.isEmpty() && reached.size() <= allocation.count();
  }

  private boolean shares() {
    Allocation allocation = job.allocation();
    return allocation != null && !allocation.shared().isEmpty();
  }

  /** False for every GPU if there is no allocation to compare with. */
  boolean isForeign(Gpu gpu) {
    return job.allocation() != null && !alone && !given.contains(gpu);
  }

  List<Gpu> leaked() {
    return reached.stream().filter(this::isForeign).toList();
  }

  /** The nodes that its own allocation needs. */
  Set<String> ownNodes() {
    return given.stream().flatMap(gpu -> gpu.nodes().stream()).collect(Collectors.toSet());
  }

  List<PlaceReach> placesWhere(Predicate<PlaceReach> test) {
    return places.stream().filter(test).toList();
  }

  /** "GPU 0", or as much as the scheduler says. */
  String allocationInWords() {
    Allocation allocation = job.allocation();
    if (allocation != null && allocation.count() > given.size()) {
      return Words.count(allocation.count(), "GPU") + " (the scheduler does not say which)";
    }
    return Gpu.describe(given) + (allocation != null && allocation.inferred() ? " (inferred)" : "");
  }
}
