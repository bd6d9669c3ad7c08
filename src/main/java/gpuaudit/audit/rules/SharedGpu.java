package gpuaudit.audit.rules;

import gpuaudit.audit.reach.JobReach;
import gpuaudit.audit.reach.NodeReach;
import gpuaudit.model.evidence.Allocation;
import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.Diagnosis;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.GpuId;
import gpuaudit.model.evidence.Job;
import gpuaudit.model.evidence.Symptom;
import gpuaudit.model.finding.EvidenceLine;
import gpuaudit.model.finding.Finding;
import gpuaudit.model.finding.Rule;
import gpuaudit.text.Words;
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
  private static final Reason GIVEN_TWICE =
      new Reason(
          Cause.DOUBLE_ALLOCATION,
          "",
          "Make sure that each GPU is listed once, and that only one scheduler hands it out. If"
              + " sharing is meant, use shards or MPS, or shared=yes in a declared record.");
  private static final Reason UNALLOCATED =
      new Reason(
          Cause.NO_POLICY,
          "",
          "Have the scheduler give each job its own GPUs, and keep it from the others.");

  private SharedGpu() {}

  static List<Finding> findings(NodeReach facts) {
    List<Finding> findings = new ArrayList<>();
    for (JobReach job : facts.jobs()) {
      (isUnallocated(facts, job) ? reachedByOthers(facts, job) : givenToOthers(facts, job))
          .ifPresent(findings::add);
    }
    return findings;
  }

  /** Whether unallocated jobs show this diagnosis by sharing. */
  static boolean shows(NodeReach facts, Diagnosis.OfSymptom diagnosis) {
    return facts.jobs().stream()
        .anyMatch(
            job ->
                !rivals(facts, job).isEmpty()
                    && diagnosis.explains(job.job(), Symptom.NO_POLICY, job.reached().get(0)));
  }

  private static boolean isUnallocated(NodeReach facts, JobReach job) {
    return facts.evidence().problems().stream()
        .anyMatch(
            problem ->
                problem.cause().equals(Cause.NOTHING_ALLOCATES)
                    && job.job().id().equals(problem.job()));
  }

  /** The other users' jobs that reach a GPU which this job reaches with no allocation. */
  static List<JobReach> rivals(NodeReach facts, JobReach job) {
    return !isUnallocated(facts, job)
        ? List.of()
        : facts.jobs().stream()
            .filter(
                other ->
                    !other.job().user().equals(job.job().user())
                        && !Collections.disjoint(job.reached(), other.reached()))
            .toList();
  }

  private static Optional<Finding> reachedByOthers(NodeReach facts, JobReach job) {
    List<JobReach> rivals = rivals(facts, job);
    if (rivals.isEmpty()) {
      return Optional.empty();
    }
    List<Gpu> gpus =
        job.reached().stream()
            .filter(gpu -> rivals.stream().anyMatch(other -> other.reached().contains(gpu)))
            .toList();
    List<Job> others = rivals.stream().map(JobReach::job).toList();
    Reason reason = Reason.of(facts, job.job(), Symptom.NO_POLICY, gpus.get(0), UNALLOCATED);
    return Optional.of(
        about(job, reason, gpus, others)
            .evidence(Witness.of(job.places(), NodeReach.nodesOf(gpus)))
            .saying(
                Words.sentences(
                    "%s can open %s, and so can %s, since nothing allocates GPUs."
                        .formatted(
                            Words.capital(job.job().title()),
                            Gpu.describe(gpus),
                            Witness.titles(others)),
                    reason.message()),
                reason.fix()));
  }

  private static Optional<Finding> givenToOthers(NodeReach facts, JobReach reach) {
    Job job = reach.job();
    if (reach.given().isEmpty()) {
      return Optional.empty();
    }
    List<Job> rivals =
        facts.evidence().jobs().stream()
            .filter(other -> !other.id().equals(job.id()) && !overlap(facts, job, other).isEmpty())
            .filter(other -> !Nesting.areNested(facts, job, other))
            .toList();
    List<GpuId> twice =
        rivals.stream().flatMap(other -> overlap(facts, job, other).stream()).toList();
    List<Gpu> gpus = facts.evidence().inventory().withIds(twice);
    if (gpus.isEmpty()) {
      return Optional.empty();
    }
    Reason reason = Reason.of(facts, job, Symptom.DOUBLE_ALLOCATION, gpus.get(0), GIVEN_TWICE);
    return Optional.of(
        about(reach, reason, gpus, rivals)
            .evidence(
                Stream.concat(Stream.of(job), rivals.stream()).flatMap(SharedGpu::source).toList())
            .saying(
                Words.sentences(
                    "%s was given %s, and so was %s, with no sharing set up."
                        .formatted(
                            Words.capital(job.title()), Gpu.describe(gpus), Witness.titles(rivals)),
                    reason.message()),
                reason.fix()));
  }

  private static Stream<EvidenceLine> source(Job job) {
    return Stream.ofNullable(job.allocation())
        .map(given -> new EvidenceLine("allocation of " + job.id(), given.source()));
  }

  private static Finding.Builder about(
      JobReach job, Reason reason, List<Gpu> gpus, List<Job> rivals) {
    return Finding.of(Rule.SHARED_GPU, reason.cause())
        .job(job.job())
        .pids(NodeReach.pids(job.places()))
        .gpus(gpus)
        .nodes(gpus.stream().map(Gpu::ownNode).toList())
        .exposes(rivals);
  }

  /** Where a map is inferred, it counts only as far as what the jobs reach has borne it out. */
  private static List<GpuId> overlap(NodeReach facts, Job job, Job rival) {
    Allocation one = job.allocation();
    Allocation other = rival.allocation();
    if (one == null || other == null || Collections.disjoint(one.gpus(), other.gpus())) {
      return List.of();
    }
    return facts.givenTo(job).stream()
        .filter(facts.givenTo(rival)::contains)
        .map(Gpu::id)
        .filter(one.gpus()::contains)
        .filter(
            id ->
                other.gpus().contains(id)
                    && !(one.shared().contains(id) && other.shared().contains(id)))
        .toList();
  }
}
