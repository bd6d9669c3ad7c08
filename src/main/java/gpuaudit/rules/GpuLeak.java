package gpuaudit.rules;

import gpuaudit.model.Diagnosis;
import gpuaudit.model.Finding;
import gpuaudit.model.Gpu;
import gpuaudit.model.Job;
import gpuaudit.model.Rule;
import gpuaudit.model.Words;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

/** {@code gpu-leak}: a job can use a GPU or MIG instance that it was not given. */
final class GpuLeak {
  private static final Cause NO_POLICY =
      new Cause(
          "no-policy",
          " Nothing denies it any GPU.",
          "Have the scheduler put each job in a cgroup whose device policy denies the GPUs that the"
              + " job was not given.");
  private static final Cause PARTIAL_POLICY =
      new Cause(
          "partial-policy",
          " Its policy denies some GPUs, but not these.",
          "Make whatever writes the job's device policy deny these nodes too. `gpu-audit explain`"
              + " shows the rule that lets them through.");

  private GpuLeak() {}

  static List<Finding> findings(Facts facts) {
    List<Finding> findings = new ArrayList<>();
    for (JobReach job : facts.jobs()) {
      Map<String, List<Gpu>> byCause = new LinkedHashMap<>();
      job.leaked()
          .forEach(
              gpu ->
                  byCause
                      .computeIfAbsent(
                          cause(facts, job, List.of(gpu)).id(), id -> new ArrayList<>())
                      .add(gpu));
      byCause.values().forEach(gpus -> findings.add(finding(facts, job, gpus)));
    }
    return findings;
  }

  /** The diagnoses that some leak shows. */
  static Set<Diagnosis> shown(Facts facts) {
    return facts.jobs().stream()
        .flatMap(job -> diagnoses(facts, job, job.leaked()).stream())
        .collect(Collectors.toSet());
  }

  private static Finding finding(Facts facts, JobReach job, List<Gpu> gpus) {
    Cause cause = cause(facts, job, gpus);
    List<PlaceReach> places =
        job.placesWhere(place -> gpus.stream().anyMatch(gpu -> place.reaches(gpu) == Answer.ALLOW));
    Set<String> own = job.ownNodes();
    List<String> nodes = Facts.nodesOf(gpus).stream().filter(node -> !own.contains(node)).toList();
    List<Job> exposed = facts.ownersOf(gpus, job.job().id());
    return Finding.of(Rule.GPU_LEAK, cause.id())
        .job(job.job())
        .pids(Facts.pids(places))
        .gpus(gpus)
        .nodes(nodes)
        .evidence(Witness.of(places, nodes))
        .exposes(exposed)
        .saying(
            Words.capital(job.job().title())
                + " was given "
                + job.allocationInWords()
                + " but can "
                + (job.given().isEmpty() ? "" : "also ")
                + "open "
                + Gpu.describe(gpus)
                + "."
                + Facts.exposure(exposed)
                + cause.message(),
            cause.fix());
  }

  private static Cause cause(Facts facts, JobReach job, List<Gpu> gpus) {
    return Cause.of(
        diagnoses(facts, job, gpus),
        symptom(facts, job, gpus.get(0)) == Diagnosis.Symptom.NO_POLICY
            ? NO_POLICY
            : PARTIAL_POLICY);
  }

  private static List<Diagnosis> diagnoses(Facts facts, JobReach job, List<Gpu> gpus) {
    return gpus.stream()
        .flatMap(gpu -> Cause.fitting(facts, job.job(), symptom(facts, job, gpu), gpu).stream())
        .distinct()
        .toList();
  }

  private static Diagnosis.Symptom symptom(Facts facts, JobReach job, Gpu gpu) {
    boolean unconfined =
        job.places().stream()
            .anyMatch(
                place -> place.reaches(gpu) == Answer.ALLOW && !place.deniesAny(facts.gpus()));
    return unconfined ? Diagnosis.Symptom.NO_POLICY : Diagnosis.Symptom.PARTIAL_POLICY;
  }
}
