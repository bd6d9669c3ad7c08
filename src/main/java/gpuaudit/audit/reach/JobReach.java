package gpuaudit.audit.reach;

import gpuaudit.model.evidence.Allocation;
import gpuaudit.model.evidence.Evidence;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.Job;
import gpuaudit.model.evidence.Problem;
import gpuaudit.text.Words;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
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
public record JobReach(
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
      Decision any = places.isEmpty() ? Decision.UNKNOWN : Decision.DENY;
      for (PlaceReach place : places) {
        any = any.or(place.reaches(gpu));
      }
      if (any != Decision.DENY) {
        (any == Decision.ALLOW ? reached : unknown).add(gpu);
      }
    }
    Allocation allocation = job.allocation();
    // With not even a count to go by, whatever it reaches may be its own.
    List<Gpu> given =
        allocation != null && allocation.doubt() != null && !allocation.inferred()
            ? reached
            : allocation == null ? List.of() : evidence.inventory().withIds(allocation.gpus());
    return new JobReach(
        job,
        places,
        given,
        reached,
        unknown,
        allocation != null && allocation.exclusive() && evidence.jobs().size() == 1);
  }

  /** The same, with what {@link Inference} takes to be its GPUs. */
  JobReach given(List<Gpu> inferred) {
    return new JobReach(job, places, inferred, reached, unknown, alone);
  }

  /** Set if what it reaches could be its own only because its allocation is in doubt. */
  public Optional<Problem> doubt() {
    Allocation allocation = job.allocation();
    return allocation == null
            || alone
            || reached.stream().allMatch(gpu -> allocation.allows(gpu.id()))
            || !leaked().isEmpty()
        ? Optional.empty()
        : Optional.ofNullable(allocation.doubt());
  }

  /** How many GPUs or instances it was given; 0 if that is unknown. */
  int count() {
    Allocation allocation = job.allocation();
    return allocation == null ? 0 : allocation.count();
  }

  /** False for every GPU if there is no allocation to compare with. */
  public boolean isForeign(Gpu gpu) {
    Allocation allocation = job.allocation();
    return allocation != null
        && !alone
        && !given.contains(gpu)
        && !allocation.permitted().contains(gpu.id());
  }

  public List<Gpu> leaked() {
    return reached.stream().filter(this::isForeign).toList();
  }

  /** The nodes that its own allocation needs, or permits. */
  public Set<String> ownNodes() {
    Allocation allocation = job.allocation();
    return Stream.concat(
            given.stream(),
            reached.stream()
                .filter(gpu -> allocation != null && allocation.permitted().contains(gpu.id())))
        .flatMap(gpu -> gpu.allNodes().stream())
        .collect(Collectors.toSet());
  }

  public List<PlaceReach> placesWhere(Predicate<PlaceReach> test) {
    return places.stream().filter(test).toList();
  }

  /** "GPU 0", or as much as the scheduler says. */
  public String allocationInWords() {
    Allocation allocation = job.allocation();
    if (allocation != null && allocation.count() > given.size()) {
      return Words.count(allocation.count(), "GPU") + " (the scheduler does not say which)";
    }
    return Gpu.describe(given) + (allocation != null && allocation.inferred() ? " (inferred)" : "");
  }
}
