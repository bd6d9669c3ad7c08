package gpuaudit.command.who;

import gpuaudit.audit.reach.Decision;
import gpuaudit.audit.reach.NodeReach;
import gpuaudit.audit.reach.PlaceReach;
import gpuaudit.command.explain.ClassLines;
import gpuaudit.model.evidence.Basis;
import gpuaudit.model.evidence.Evidence;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.Holder;
import gpuaudit.model.evidence.Job;
import gpuaudit.model.evidence.JobId;
import gpuaudit.model.evidence.Place;
import gpuaudit.model.evidence.ProcessGroup;
import gpuaudit.model.finding.Finding;
import gpuaudit.text.Lists;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Turns the evidence round: for each GPU, who was given it, has it open, or could open it. */
public final class Usage {
  private final NodeReach facts;
  private final List<Finding> accusations;
  private final Map<Integer, ProcessGroup> groups = new HashMap<>();

  public Usage(Evidence evidence) {
    this(evidence, List.of());
  }

  /** {@code findings} tell the intruders among the holders. */
  public Usage(Evidence evidence, List<Finding> findings) {
    accusations = findings.stream().filter(finding -> finding.rule().accusesHolder()).toList();
    facts = new NodeReach(evidence);
    evidence.processes().forEach(group -> group.pids().forEach(pid -> groups.put(pid, group)));
  }

  /** A job's GPUs in the order in which it numbers them: its own "GPU 0" is the first. */
  public List<Gpu> givenTo(Job job) {
    return facts.givenTo(job);
  }

  /** What some of a job's places can open, leaving DRM card nodes aside as a canary does. */
  public List<Gpu> reachedFrom(JobId job, Predicate<Place> among) {
    List<PlaceReach> places =
        facts
            .job(job)
            .map(reach -> reach.placesWhere(place -> among.test(place.place())))
            .orElse(List.of());
    return facts.gpusWhere(
        gpu -> places.stream().anyMatch(place -> place.reachesAll(gpu.nodes()) == Decision.ALLOW));
  }

  public GpuUse of(Gpu gpu, @Nullable Job asker) {
    List<Job> owners = facts.ownersOf(List.of(gpu), null);
    int ownNumber = asker == null ? -1 : givenTo(asker).indexOf(gpu);
    List<Holder> holders =
        facts.evidence().holders().stream().filter(holder -> holds(holder, gpu)).toList();
    return new GpuUse(
        gpu,
        ownNumber < 0 ? null : ownNumber,
        owners.stream().map(Job::title).toList(),
        owners.stream().map(Job::id).toList(),
        holders,
        accusations.stream()
            .filter(finding -> finding.gpus().contains(gpu.id()))
            .flatMap(finding -> finding.pids().stream())
            .toList(),
        others(gpu, owners, Decision.ALLOW),
        others(gpu, owners, Decision.UNKNOWN),
        parties(holders.stream().map(Holder::pid), true),
        Stream.of(Decision.ALLOW, Decision.UNKNOWN)
            .flatMap(answer -> parties(notAccused(gpu, answer), answer == Decision.ALLOW).stream())
            .toList());
  }

  /** A job that has only the shared parent open is on its own instance, not on its siblings. */
  private boolean holds(Holder holder, Gpu gpu) {
    List<Gpu> own = facts.evidence().job(holder.job()).map(facts::givenTo).orElse(List.of());
    boolean ownCard = own.stream().anyMatch(other -> other.pci().equals(gpu.pci()));
    return facts.gpusBehind(holder.nodes()).contains(gpu)
        && (!ownCard || own.contains(gpu) || holder.nodes().contains(gpu.ownNode()));
  }

  private List<String> others(Gpu gpu, List<Job> owners, Decision answer) {
    Stream<String> jobs =
        facts.jobs().stream()
            .filter(
                job ->
                    !owners.contains(job.job())
                        && (answer == Decision.ALLOW ? job.reached() : job.unknown()).contains(gpu))
            .map(job -> job.job().title());
    Stream<String> users =
        facts.outsiders().stream()
            .filter(place -> place.reaches(gpu) == answer)
            .map(
                place -> place.place().user() + ", outside every job, in " + place.place().where());
    return Stream.concat(jobs, users).distinct().toList();
  }

  /** The processes outside jobs with this answer, whose reach is no {@code outside-job}. */
  private Stream<Integer> notAccused(Gpu gpu, Decision answer) {
    return facts.outsideJobs().stream()
        .filter(place -> place.place().origin() == null && place.reaches(gpu) == answer)
        .flatMap(place -> place.place().pids().stream());
  }

  /** By reason and user, with the site's own last. */
  private List<GpuUse.Party> parties(Stream<Integer> pids, boolean certain) {
    Map<List<Object>, List<Integer>> alike =
        Lists.grouped(
            pids.filter(groups::containsKey).toList(),
            pid -> List.of(groupOf(pid).classification().basis(), groupOf(pid).user()));
    return alike.values().stream()
        .map(same -> party(same, certain))
        .sorted(
            Comparator.comparing(GpuUse.Party::basis).reversed().thenComparing(GpuUse.Party::user))
        .toList();
  }

  private GpuUse.Party party(List<Integer> pids, boolean certain) {
    ProcessGroup first = groupOf(pids.get(0));
    Basis basis = first.classification().basis();
    List<String> names =
        pids.stream().map(pid -> ClassLines.nameOf(groupOf(pid))).distinct().toList();
    boolean vouched = facts.evidence().vouchedHolders().containsAll(pids);
    String story = basis.story() + (vouched ? ", and was started by an exempt user" : "");
    return new GpuUse.Party(basis.kind(), basis, story, first.user(), names, pids, certain);
  }

  private ProcessGroup groupOf(int pid) {
    return Objects.requireNonNull(groups.get(pid));
  }
}
