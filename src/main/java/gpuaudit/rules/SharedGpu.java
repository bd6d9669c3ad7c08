package gpuaudit.rules;

import gpuaudit.model.Allocation;
import gpuaudit.model.Diagnosis;
import gpuaudit.model.Finding;
import gpuaudit.model.Gpu;
import gpuaudit.model.Job;
import gpuaudit.model.Problem;
import gpuaudit.model.Rule;
import gpuaudit.model.Words;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * {@code shared-gpu}: two jobs were given one GPU, and not as shards, MPS or replicas; or nothing
 * allocates GPUs, and two users' jobs reach one.
 */
final class SharedGpu {
  private static final Cause GIVEN_TWICE =
      new Cause(
          "double-allocation",
          "",
          "Make sure that each GPU is listed once, and that only one scheduler hands it out. If"
              + " sharing is meant, use shards or MPS, or shared=yes in a declared record.");
  private static final Cause UNALLOCATED =
      new Cause(
          "no-policy",
          "",
          "Have the scheduler give each job its own GPUs, and keep it from the others.");

  private SharedGpu() {}

  static List<Finding> findings(Facts facts) {
    List<Finding> findings = new ArrayList<>();
    for (JobReach job : facts.jobs()) {
      (isUnallocated(facts, job) ? reachedByOthers(facts, job) : givenToOthers(facts, job))
          .ifPresent(findings::add);
    }
    return findings;
  }

  /** Whether unallocated jobs show this diagnosis by sharing. */
  static boolean shows(Facts facts, Diagnosis diagnosis) {
    return facts.jobs().stream()
        .anyMatch(
            job ->
                !rivals(facts, job).isEmpty()
                    && diagnosis.explains(
                        job.job(), Diagnosis.Symptom.NO_POLICY, job.reached().get(0)));
  }

  private static boolean isUnallocated(Facts facts, JobReach job) {
    return facts.evidence().problems().stream()
        .anyMatch(
            problem ->
                problem.cause().equals(Problem.NOTHING_ALLOCATES)
                    && job.job().id().equals(problem.job()));
  }

  /** The other users' jobs that reach a GPU which this job reaches with no allocation. */
  static List<JobReach> rivals(Facts facts, JobReach job) {
    return !isUnallocated(facts, job)
        ? List.of()
        : facts.jobs().stream()
            .filter(
                other ->
                    !other.job().user().equals(job.job().user())
                        && !Collections.disjoint(job.reached(), other.reached()))
            .toList();
  }

  private static Optional<Finding> reachedByOthers(Facts facts, JobReach job) {
    List<JobReach> rivals = rivals(facts, job);
    if (rivals.isEmpty()) {
      return Optional.empty();
    }
    List<Gpu> gpus =
        job.reached().stream()
            .filter(gpu -> rivals.stream().anyMatch(other -> other.reached().contains(gpu)))
            .toList();
    List<Job> others = rivals.stream().map(JobReach::job).toList();
    Cause cause =
        Cause.of(
            Cause.fitting(facts, job.job(), Diagnosis.Symptom.NO_POLICY, gpus.get(0)), UNALLOCATED);
    return Optional.of(
        about(job, cause, gpus, others)
            .evidence(Witness.of(job.places(), Facts.nodesOf(gpus)))
            .saying(
                Words.capital(job.job().title())
                    + " can open "
                    + Gpu.describe(gpus)
                    + ", and so can "
                    + titles(others)
                    + ", since nothing allocates GPUs."
                    + cause.message(),
                cause.fix()));
  }

  private static Optional<Finding> givenToOthers(Facts facts, JobReach reach) {
    Job job = reach.job();
    if (reach.given().isEmpty()) {
      return Optional.empty();
    }
    List<Job> rivals =
        facts.evidence().jobs().stream()
            .filter(other -> !other.id().equals(job.id()) && !overlap(job, other).isEmpty())
            .toList();
    List<Gpu> gpus =
        facts
            .evidence()
            .inventory()
            .withIds(rivals.stream().flatMap(other -> overlap(job, other).stream()).toList());
    if (gpus.isEmpty()) {
      return Optional.empty();
    }
    Cause cause =
        Cause.of(
            Cause.fitting(facts, job, Diagnosis.Symptom.DOUBLE_ALLOCATION, gpus.get(0)),
            GIVEN_TWICE);
    return Optional.of(
        about(reach, cause, gpus, rivals)
            .evidence(
                Stream.concat(Stream.of(job), rivals.stream())
                    .flatMap(
                        each ->
                            Stream.ofNullable(each.allocation())
                                .map(given -> "allocation of " + each.id() + ": " + given.source()))
                    .toList())
            .saying(
                Words.capital(job.title())
                    + " was given "
                    + Gpu.describe(gpus)
                    + ", and so was "
                    + titles(rivals)
                    + ", with no sharing set up."
                    + cause.message(),
                cause.fix()));
  }

  private static Finding.Builder about(
      JobReach job, Cause cause, List<Gpu> gpus, List<Job> rivals) {
    return Finding.of(Rule.SHARED_GPU, cause.id())
        .job(job.job())
        .pids(Facts.pids(job.places()))
        .gpus(gpus)
        .nodes(gpus.stream().map(Gpu::ownNode).toList())
        .exposes(rivals);
  }

  private static String titles(List<Job> jobs) {
    return Words.some(jobs.stream().map(Job::title).toList(), 3);
  }

  private static List<String> overlap(Job job, Job rival) {
    Allocation one = job.allocation();
    Allocation other = rival.allocation();
    if (one == null || other == null || Collections.disjoint(one.gpus(), other.gpus())) {
      return List.of();
    }
    return one.gpus().stream()
        .filter(
            id ->
                other.gpus().contains(id)
                    && !(one.shared().contains(id) && other.shared().contains(id)))
        .toList();
  }
}
