package gpuaudit.rules;

import gpuaudit.model.Allocation;
import gpuaudit.model.DeviceNode;
import gpuaudit.model.Evidence;
import gpuaudit.model.Gpu;
import gpuaudit.model.Job;
import gpuaudit.model.Words;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.jgrapht.Graph;
import org.jgrapht.Graphs;
import org.jgrapht.graph.DefaultEdge;
import org.jgrapht.graph.SimpleGraph;
import org.jspecify.annotations.Nullable;

/** The evidence with each place's reach worked out, once, for all the rules. */
final class Facts {
  private final Evidence evidence;
  private final Policies policies;
  private final List<PlaceReach> outsiders;
  private final List<JobReach> jobs;
  private final Map<@Nullable String, JobReach> jobsById = new HashMap<>();
  private @Nullable Graph<Object, DefaultEdge> owners;

  Facts(Evidence evidence) {
    this.evidence = evidence;
    policies = new Policies(evidence);
    Map<String, DeviceNode> nodes =
        evidence.inventory().nodes().stream()
            .collect(Collectors.toMap(DeviceNode::path, Function.identity()));
    Map<String, List<PlaceReach>> places =
        evidence.observations().stream()
            .map(seen -> new PlaceReach(seen, policies, nodes))
            .collect(
                Collectors.groupingBy(
                    place -> Objects.requireNonNullElse(place.place().job(), "")));
    outsiders = places.getOrDefault("", List.of());
    List<JobReach> asMapped =
        evidence.jobs().stream()
            .filter(job -> places.containsKey(job.id()))
            .map(job -> JobReach.of(job, places.getOrDefault(job.id(), List.of()), evidence))
            .toList();
    jobs = asMapped.stream().map(job -> job.withInference(asMapped, evidence.inventory())).toList();
    jobs.forEach(job -> jobsById.putIfAbsent(job.job().id(), job));
  }

  Evidence evidence() {
    return evidence;
  }

  Policies policies() {
    return policies;
  }

  List<Gpu> gpus() {
    return evidence.inventory().gpus();
  }

  List<String> nodes(DeviceNode.Role role) {
    return evidence.inventory().nodes().stream()
        .filter(node -> node.role() == role)
        .map(DeviceNode::path)
        .toList();
  }

  /** The jobs that were probed. */
  List<JobReach> jobs() {
    return jobs;
  }

  Optional<JobReach> job(@Nullable String id) {
    return Optional.ofNullable(jobsById.get(id));
  }

  /** The places of ordinary users outside every job. */
  List<PlaceReach> outsiders() {
    return outsiders;
  }

  List<Gpu> givenTo(Job job) {
    Allocation allocation = job.allocation();
    return job(job.id())
        .map(JobReach::given)
        .orElseGet(
            () -> evidence.inventory().withIds(allocation == null ? List.of() : allocation.gpus()));
  }

  /** The jobs, other than {@code except}, that were given any of these: whose work is exposed. */
  List<Job> ownersOf(Collection<Gpu> gpus, @Nullable String except) {
    Graph<Object, DefaultEdge> graph = owners == null ? graphOfOwners() : owners;
    owners = graph;
    Set<Object> neighbours =
        gpus.stream()
            .flatMap(gpu -> Graphs.neighborListOf(graph, gpu).stream())
            .collect(Collectors.toSet());
    return evidence.jobs().stream()
        .filter(job -> neighbours.contains(job.id()) && !job.id().equals(except))
        .toList();
  }

  private Graph<Object, DefaultEdge> graphOfOwners() {
    Graph<Object, DefaultEdge> graph = new SimpleGraph<>(null, DefaultEdge::new, false);
    Graphs.addAllVertices(graph, gpus());
    evidence
        .jobs()
        .forEach(
            job -> givenTo(job).forEach(gpu -> Graphs.addEdgeWithVertices(graph, job.id(), gpu)));
    return graph;
  }

  /** A sentence, with a space in front, on whose work is exposed; empty if nobody's is. */
  static String exposure(List<Job> owners) {
    return owners.isEmpty()
        ? ""
        : " This exposes " + Words.some(owners.stream().map(Job::title).toList(), 3) + ".";
  }

  static List<Integer> pids(List<PlaceReach> places) {
    return places.stream().flatMap(place -> place.place().pids().stream()).toList();
  }

  static List<String> nodesOf(Collection<Gpu> gpus) {
    return gpus.stream().flatMap(gpu -> gpu.nodes().stream()).distinct().toList();
  }
}
