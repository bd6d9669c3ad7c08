package gpuaudit.audit.reach;

import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.Job;
import gpuaudit.model.evidence.JobId;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.jgrapht.Graph;
import org.jgrapht.Graphs;
import org.jgrapht.graph.DefaultEdge;
import org.jgrapht.graph.SimpleGraph;
import org.jspecify.annotations.Nullable;

/** Who was given which GPU. */
final class Owners {
  private final List<Job> jobs;
  private final Graph<Object, DefaultEdge> graph = new SimpleGraph<>(null, DefaultEdge::new, false);

  Owners(List<Gpu> gpus, List<Job> jobs, Function<Job, List<Gpu>> given) {
    this.jobs = jobs;
    Graphs.addAllVertices(graph, gpus);
    for (Job job : jobs) {
      given.apply(job).forEach(gpu -> Graphs.addEdgeWithVertices(graph, job.id(), gpu));
    }
  }

  List<Job> of(Collection<Gpu> gpus, @Nullable JobId except) {
    Set<Object> neighbours =
        gpus.stream()
            .flatMap(gpu -> Graphs.neighborListOf(graph, gpu).stream())
            .collect(Collectors.toSet());
    return jobs.stream()
        .filter(job -> neighbours.contains(job.id()) && !job.id().equals(except))
        .toList();
  }
}
