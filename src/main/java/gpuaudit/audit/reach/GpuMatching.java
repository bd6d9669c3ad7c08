package gpuaudit.audit.reach;

import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.Inventory;
import gpuaudit.model.evidence.JobId;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jgrapht.Graph;
import org.jgrapht.Graphs;
import org.jgrapht.alg.matching.MaximumWeightBipartiteMatching;
import org.jgrapht.graph.DefaultWeightedEdge;
import org.jgrapht.graph.SimpleWeightedGraph;

/**
 * Works out which GPUs leaking jobs most likely own. A job has a slot for each GPU that it was
 * given, and the slots are matched to the GPUs that their jobs reach.
 */
final class GpuMatching {
  private final List<Gpu> gpus;

  /** How many jobs reach each GPU. The fewer, the likelier that it belongs to one of them. */
  private final Map<Gpu, Integer> rivals = new HashMap<>();

  private final int jobCount;

  GpuMatching(Inventory inventory, List<JobReach> all) {
    gpus = inventory.gpus();
    jobCount = all.size();
    all.forEach(job -> job.reached().forEach(gpu -> rivals.merge(gpu, 1, Integer::sum)));
  }

  /**
   * Each job's GPUs, in inventory order. A GPU goes to a second job, or to any job if it is {@code
   * taken}, only where no other assignment exists.
   */
  Map<JobId, List<Gpu>> assign(List<JobReach> jobs, Set<Gpu> taken) {
    List<JobReach> slots =
        jobs.stream().flatMap(job -> Collections.nCopies(job.count(), job).stream()).toList();
    Map<JobId, Set<Gpu>> matched = match(slots, taken);
    Map<JobId, List<Gpu>> assigned = new HashMap<>();
    for (JobReach job : jobs) {
      Set<Gpu> own = matched.getOrDefault(job.job().id(), Set.of());
      Set<Gpu> filled =
          Stream.concat(
                  own.stream(), job.reached().stream().sorted(Comparator.comparing(this::rivals)))
              .distinct()
              .limit(job.count())
              .collect(Collectors.toSet());
      assigned.put(job.job().id(), gpus.stream().filter(filled::contains).toList());
    }
    return assigned;
  }

  /** The vertices are numbers: first the GPUs, then the slots. */
  private Map<JobId, Set<Gpu>> match(List<JobReach> slots, Set<Gpu> taken) {
    Graph<Integer, DefaultWeightedEdge> graph =
        new SimpleWeightedGraph<>(null, DefaultWeightedEdge::new);
    Set<Integer> gpuSide = numbers(0, gpus.size());
    Set<Integer> slotSide = numbers(gpus.size(), slots.size());
    Graphs.addAllVertices(graph, gpuSide);
    Graphs.addAllVertices(graph, slotSide);
    for (int slot = 0; slot < slots.size(); slot++) {
      for (Gpu gpu : slots.get(slot).reached()) {
        if (!taken.contains(gpu)) {
          int position = gpus.indexOf(gpu);
          Graphs.addEdge(graph, gpus.size() + slot, position, weight(slot, slots.size(), position));
        }
      }
    }
    Map<JobId, Set<Gpu>> matched = new HashMap<>();
    for (DefaultWeightedEdge edge :
        new MaximumWeightBipartiteMatching<>(graph, slotSide, gpuSide).getMatching()) {
      JobId job = slots.get(graph.getEdgeSource(edge) - gpus.size()).job().id();
      matched
          .computeIfAbsent(job, unused -> new HashSet<>())
          .add(gpus.get(graph.getEdgeTarget(edge)));
    }
    return matched;
  }

  /**
   * Three aims, each scaled to outweigh the next over a whole matching: fill the most slots, choose
   * the GPUs with the fewest rivals, and give earlier slots the earlier GPUs.
   */
  private double weight(int slot, int slotCount, int position) {
    double perRival = (double) gpus.size() * gpus.size() * slotCount;
    double perSlot = perRival * gpus.size() * (jobCount + 1);
    return perSlot - perRival * rivals(gpus.get(position)) - (double) position * (slotCount - slot);
  }

  private int rivals(Gpu gpu) {
    return rivals.getOrDefault(gpu, 0);
  }

  private static Set<Integer> numbers(int first, int count) {
    return IntStream.range(first, first + count)
        .boxed()
        .collect(Collectors.toCollection(TreeSet::new));
  }
}
