package gpuaudit.audit.reach;

import gpuaudit.model.evidence.Allocation;
import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.Cgroups;
import gpuaudit.model.evidence.Classification;
import gpuaudit.model.evidence.DeviceNode;
import gpuaudit.model.evidence.Evidence;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.Job;
import gpuaudit.model.evidence.JobId;
import gpuaudit.model.evidence.Observation;
import gpuaudit.model.evidence.SchedulerFacts;
import gpuaudit.node.bpf.ProgramAnswers;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.ToIntFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** The evidence with each place's reach worked out, once, for all the rules. */
public final class NodeReach {
  private final Evidence evidence;
  private final Policies policies;
  private final List<PlaceReach> outsiders;
  private final List<JobReach> jobs;
  private final Map<@Nullable JobId, JobReach> jobsById = new HashMap<>();
  private final List<PlaceReach> outsideJobs;
  private final Map<Integer, Classification> classes = new HashMap<>();

  public NodeReach(Evidence evidence) {
    this(evidence, Map.of());
  }

  /** {@code answered} are the programs that have been run already, by key. */
  public NodeReach(Evidence evidence, Map<String, ProgramAnswers> answered) {
    this.evidence = evidence;
    policies = new Policies(evidence, answered);
    Map<String, DeviceNode> nodes =
        evidence.inventory().nodes().stream()
            .collect(Collectors.toMap(DeviceNode::path, Function.identity()));
    Map<String, List<String>> sealed = new HashMap<>();
    evidence.schedulers().stream()
        .map(SchedulerFacts::sealed)
        .filter(Objects::nonNull)
        .forEach(sealed::putAll);
    Map<@Nullable JobId, List<PlaceReach>> places = new HashMap<>();
    for (Observation seen : evidence.observations()) {
      places
          .computeIfAbsent(seen.place().job(), unused -> new ArrayList<>())
          .add(new PlaceReach(seen, policies, nodes, withinReach(seen, sealed)));
    }
    evidence
        .processes()
        .forEach(group -> group.pids().forEach(pid -> classes.put(pid, group.classification())));
    outsideJobs = places.getOrDefault(null, List.of());
    outsiders = outsideJobs.stream().filter(place -> place.place().origin() != null).toList();
    // A job none of whose places could be probed is still a job.
    evidence.problems().stream()
        .filter(problem -> problem.cause().equals(Cause.TOO_MANY_PLACES))
        .forEach(problem -> places.putIfAbsent(problem.job(), List.of()));
    List<JobReach> asMapped =
        evidence.jobs().stream()
            .filter(job -> places.containsKey(job.id()))
            .map(job -> JobReach.of(job, places.getOrDefault(job.id(), List.of()), evidence))
            .toList();
    jobs = Inference.correct(asMapped, evidence.inventory());
    jobs.forEach(job -> jobsById.putIfAbsent(job.job().id(), job));
  }

  /** Null unless the place is in a container that can make no device node. */
  private static @Nullable List<String> withinReach(
      Observation seen, Map<String, List<String>> sealed) {
    Cgroups cgroups = seen.place().cgroups();
    if (cgroups != null && seen.ownDev() != null && seen.place().credentials().uid() != 0) {
      for (Map.Entry<String, List<String>> each : sealed.entrySet()) {
        if (Cgroups.within(cgroups.v1(), each.getKey())
            || Cgroups.within(cgroups.v2(), each.getKey())) {
          return each.getValue();
        }
      }
    }
    return null;
  }

  public Evidence evidence() {
    return evidence;
  }

  public Policies policies() {
    return policies;
  }

  public List<Gpu> gpus() {
    return evidence.inventory().gpus();
  }

  public List<Gpu> gpusWhere(Predicate<Gpu> test) {
    return evidence.inventory().gpusWhere(test);
  }

  public List<String> nodes(DeviceNode.Role role) {
    return evidence.inventory().nodes().stream()
        .filter(node -> node.role() == role)
        .map(DeviceNode::path)
        .toList();
  }

  /** The jobs that were probed. */
  public List<JobReach> jobs() {
    return jobs;
  }

  public Optional<JobReach> job(@Nullable JobId id) {
    return Optional.ofNullable(jobsById.get(id));
  }

  /** The places of ordinary users outside every job. */
  public List<PlaceReach> outsiders() {
    return outsiders;
  }

  /** Every place outside jobs that was probed, also those that can't be a finding. */
  public List<PlaceReach> outsideJobs() {
    return outsideJobs;
  }

  /** Nothing in a report of the first release, which has no classes. */
  public Optional<Classification> classOf(int pid) {
    return Optional.ofNullable(classes.get(pid));
  }

  public Optional<Classification> classOf(PlaceReach place) {
    return place.place().pids().isEmpty() ? Optional.empty() : classOf(place.place().pids().get(0));
  }

  public List<Gpu> givenTo(Job job) {
    Allocation allocation = job.allocation();
    return job(job.id())
        .map(JobReach::given)
        .orElseGet(
            () -> evidence.inventory().withIds(allocation == null ? List.of() : allocation.gpus()));
  }

  /** The jobs, other than {@code except}, that were given any of these: whose work is exposed. */
  public List<Job> ownersOf(Collection<Gpu> gpus, @Nullable JobId except) {
    Set<Gpu> wanted = new HashSet<>(gpus);
    return evidence.jobs().stream()
        .filter(job -> !job.id().equals(except) && !Collections.disjoint(wanted, givenTo(job)))
        .toList();
  }

  /** On each card, the instances that the narrowest of these nodes stand for. */
  public List<Gpu> gpusBehind(Collection<String> nodes) {
    ToIntFunction<Gpu> depth =
        gpu ->
            IntStream.range(0, gpu.nodes().size())
                .filter(i -> nodes.contains(gpu.nodes().get(i)))
                .max()
                .orElse(gpu.allNodes().stream().anyMatch(nodes::contains) ? 0 : -1);
    Set<String> withInstance =
        gpus().stream()
            .filter(gpu -> depth.applyAsInt(gpu) > 0)
            .map(Gpu::pci)
            .collect(Collectors.toSet());
    return gpus().stream()
        .filter(gpu -> depth.applyAsInt(gpu) >= (withInstance.contains(gpu.pci()) ? 1 : 0))
        .toList();
  }

  public static List<Integer> pids(List<PlaceReach> places) {
    return places.stream().flatMap(place -> place.place().pids().stream()).toList();
  }

  /** The nodes by which these places reach these GPUs. */
  public static List<String> nodesOf(Collection<Gpu> gpus, List<PlaceReach> places) {
    return gpus.stream()
        .flatMap(
            gpu ->
                gpu.drmCards().isEmpty()
                    ? gpu.nodes().stream()
                    : gpu.allNodes().stream()
                        .filter(
                            node ->
                                places.stream()
                                    .anyMatch(place -> place.reaches(node) == Decision.ALLOW)))
        .distinct()
        .toList();
  }

  public static List<String> nodesOf(Collection<Gpu> gpus) {
    return gpus.stream().flatMap(gpu -> gpu.nodes().stream()).distinct().toList();
  }
}
