package gpuaudit.rules;

import gpuaudit.model.Allocation;
import gpuaudit.model.Diagnosis;
import gpuaudit.model.Finding;
import gpuaudit.model.Gpu;
import gpuaudit.model.Job;
import gpuaudit.model.Rule;
import gpuaudit.model.Words;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** {@code shared-gpu}: two jobs were given one GPU, and not as shards, MPS or replicas. */
final class SharedGpu {
  private static final Cause GENERAL =
      new Cause(
          "double-allocation",
          "",
          "Make sure that each GPU is listed once, and that only one scheduler hands it out. If"
              + " sharing is meant, use shards or MPS, or shared=yes in a declared record.");

  private SharedGpu() {}

  static List<Finding> findings(Facts facts) {
    List<Finding> findings = new ArrayList<>();
    for (JobReach reach : facts.jobs()) {
      Job job = reach.job();
      Set<String> contested = new HashSet<>();
      List<Job> rivals = new ArrayList<>();
      for (Job other : facts.evidence().jobs()) {
        List<String> overlap =
            other.id().equals(job.id()) ? List.of() : overlap(job.allocation(), other.allocation());
        if (!overlap.isEmpty()) {
          contested.addAll(overlap);
          rivals.add(other);
        }
      }
      List<Gpu> gpus = facts.evidence().inventory().withIds(contested);
      if (!gpus.isEmpty()) {
        Cause cause =
            Cause.of(
                Cause.fitting(facts, job, Diagnosis.Symptom.DOUBLE_ALLOCATION, gpus.get(0)),
                GENERAL);
        findings.add(
            Finding.of(Rule.SHARED_GPU, cause.id())
                .job(job)
                .pids(Facts.pids(reach.places()))
                .gpus(gpus)
                .nodes(gpus.stream().map(Gpu::ownNode).toList())
                .exposes(rivals)
                .evidence(
                    Stream.concat(Stream.of(job), rivals.stream())
                        .flatMap(
                            each ->
                                Stream.ofNullable(each.allocation())
                                    .map(
                                        given ->
                                            "allocation of " + each.id() + ": " + given.source()))
                        .toList())
                .saying(
                    Words.capital(job.title())
                        + " was given "
                        + Gpu.describe(gpus)
                        + ", and so was "
                        + Words.some(rivals.stream().map(Job::title).toList(), 3)
                        + ", with no sharing set up."
                        + cause.message(),
                    cause.fix()));
      }
    }
    return findings;
  }

  private static List<String> overlap(@Nullable Allocation one, @Nullable Allocation other) {
    if (one == null || other == null) {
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
