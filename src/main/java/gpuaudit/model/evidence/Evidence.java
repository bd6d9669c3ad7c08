package gpuaudit.model.evidence;

import com.fasterxml.jackson.annotation.JsonInclude;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * All that one look at the node saw. Every verdict follows from this alone.
 *
 * @param processes every process on the node, each once; none in a report of the first release
 * @param passing the jobs that are starting, ending or have no process of their own
 */
public record Evidence(
    ProbeMode probe,
    CgroupLayout cgroups,
    Inventory inventory,
    List<SchedulerFacts> schedulers,
    List<Job> jobs,
    List<JobId> passing,
    List<Observation> observations,
    List<Program> programs,
    List<Holder> holders,
    List<Diagnosis> diagnoses,
    List<Problem> problems,
    @JsonInclude(JsonInclude.Include.NON_EMPTY) List<ProcessGroup> processes) {

  /** For a look that ended before it came to the jobs. */
  public static Evidence incomplete(ProbeMode probe, Inventory inventory, List<Problem> problems) {
    return new Evidence(
        probe,
        CgroupLayout.UNKNOWN,
        inventory,
        List.of(),
        List.of(),
        List.of(),
        List.of(),
        List.of(),
        List.of(),
        List.of(),
        problems,
        List.of());
  }

  /** False if the audit ended before it came to the jobs. */
  public boolean coversJobs() {
    return cgroups != CgroupLayout.UNKNOWN;
  }

  public Optional<Job> job(@Nullable JobId id) {
    return jobs.stream().filter(job -> job.id().equals(id)).findFirst();
  }

  /** A job as people know it: by the name that its scheduler's own commands show. */
  public String nameOf(JobId id) {
    return job(id).map(Job::shownAs).orElse(id.local());
  }

  public Optional<Program> program(String key) {
    return programs.stream().filter(program -> program.key().equals(key)).findFirst();
  }

  public List<ProcessGroup> processes(ProcessClass kind) {
    return processes.stream().filter(group -> group.classification().kind() == kind).toList();
  }

  /** The holders that were traced to an exempt user. */
  public Set<Integer> vouchedHolders() {
    return holders.stream()
        .filter(holder -> holder.trace() != null && holder.trace().vouched())
        .map(Holder::pid)
        .collect(Collectors.toSet());
  }

  /** The same, with these jobs counted as passing and nothing said about them. */
  public Evidence without(Set<JobId> ids) {
    Predicate<@Nullable JobId> kept = id -> id == null || !ids.contains(id);
    return new Evidence(
        probe,
        cgroups,
        inventory,
        schedulers,
        jobs.stream().filter(job -> kept.test(job.id())).toList(),
        Stream.concat(passing.stream(), ids.stream()).distinct().toList(),
        observations.stream().filter(seen -> kept.test(seen.place().job())).toList(),
        programs,
        holders,
        diagnoses,
        problems.stream().filter(problem -> kept.test(problem.job())).toList(),
        processes);
  }

  public Evidence diagnosed(List<Diagnosis> others) {
    return new Evidence(
        probe,
        cgroups,
        inventory,
        schedulers,
        jobs,
        passing,
        observations,
        programs,
        holders,
        others,
        problems,
        processes);
  }

  public <T extends Diagnosis> List<T> diagnoses(Class<T> kind) {
    return diagnoses.stream().filter(kind::isInstance).map(kind::cast).toList();
  }

  /** The first scheduler's own fix for this cause. */
  public Optional<Fix> adviceOn(Cause cause) {
    return diagnoses(Diagnosis.Advice.class).stream()
        .filter(advice -> advice.cause().equals(cause))
        .map(Diagnosis::fix)
        .findFirst();
  }

  public SchedulerFacts.Runs runBy(String scheduler) {
    return schedulers.stream()
        .filter(each -> each.name().equals(scheduler))
        .flatMap(each -> Stream.ofNullable(each.runs()))
        .findFirst()
        .orElse(SchedulerFacts.Runs.BATCH_JOBS);
  }
}
