package gpuaudit.explain;

import gpuaudit.evidence.Evidence;
import gpuaudit.evidence.Gpu;
import gpuaudit.evidence.Holder;
import gpuaudit.evidence.Job;
import gpuaudit.evidence.JobId;
import gpuaudit.evidence.Place;
import gpuaudit.findings.GpuUse;
import gpuaudit.reach.Answer;
import gpuaudit.reach.NodeReach;
import gpuaudit.reach.PlaceReach;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Turns the evidence round: for each GPU, who was given it, has it open, or could open it. */
public final class Usage {
  private final NodeReach facts;

  public Usage(Evidence evidence) {
    facts = new NodeReach(evidence);
  }

  /** A job's GPUs in the order in which it numbers them: its own "GPU 0" is the first. */
  public List<Gpu> givenTo(Job job) {
    return facts.givenTo(job);
  }

  /** What some of a job's places can open. */
  public List<Gpu> reachedFrom(JobId job, Predicate<Place> among) {
    List<PlaceReach> places =
        facts
            .job(job)
            .map(reach -> reach.placesWhere(place -> among.test(place.place())))
            .orElse(List.of());
    return facts.gpus().stream()
        .filter(gpu -> places.stream().anyMatch(place -> place.reaches(gpu) == Answer.ALLOW))
        .toList();
  }

  public GpuUse of(Gpu gpu, @Nullable Job asker) {
    List<Job> owners = facts.ownersOf(List.of(gpu), null);
    int ownNumber = asker == null ? -1 : givenTo(asker).indexOf(gpu);
    return new GpuUse(
        gpu,
        ownNumber < 0 ? null : ownNumber,
        owners.stream().map(Job::title).toList(),
        facts.evidence().holders().stream().filter(holder -> holds(holder, gpu)).toList(),
        others(gpu, owners, Answer.ALLOW),
        others(gpu, owners, Answer.UNKNOWN));
  }

  /** A job that has only the shared parent open is on its own instance, not on its siblings. */
  private boolean holds(Holder holder, Gpu gpu) {
    List<Gpu> own = facts.evidence().job(holder.job()).map(facts::givenTo).orElse(List.of());
    boolean ownCard = own.stream().anyMatch(other -> other.pci().equals(gpu.pci()));
    return facts.gpusBehind(holder.nodes()).contains(gpu)
        && (!ownCard || own.contains(gpu) || holder.nodes().contains(gpu.ownNode()));
  }

  private List<String> others(Gpu gpu, List<Job> owners, Answer answer) {
    Stream<String> jobs =
        facts.jobs().stream()
            .filter(
                job ->
                    !owners.contains(job.job())
                        && (answer == Answer.ALLOW ? job.reached() : job.unknown()).contains(gpu))
            .map(job -> job.job().title());
    Stream<String> users =
        facts.outsiders().stream()
            .filter(place -> place.reaches(gpu) == answer)
            .map(
                place -> place.place().user() + ", outside every job, in " + place.place().where());
    return Stream.concat(jobs, users).distinct().toList();
  }
}
