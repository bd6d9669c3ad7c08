package gpuaudit.rules;

import gpuaudit.evidence.Cause;
import gpuaudit.evidence.Diagnosis;
import gpuaudit.evidence.Gpu;
import gpuaudit.evidence.Job;
import gpuaudit.findings.Finding;
import gpuaudit.findings.Rule;
import gpuaudit.reach.Answer;
import gpuaudit.reach.JobReach;
import gpuaudit.reach.NodeReach;
import gpuaudit.reach.PlaceReach;
import gpuaudit.text.Words;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** {@code gpu-leak}: a job can use a GPU or MIG instance that it was not given. */
final class GpuLeak {
  private static final Reason NO_POLICY =
      new Reason(
          Cause.NO_POLICY,
          "Nothing denies it any GPU.",
          "Have the scheduler put each job in a cgroup whose device policy denies the GPUs that the"
              + " job was not given.");
  private static final Reason PARTIAL_POLICY =
      new Reason(
          Cause.PARTIAL_POLICY,
          "Its policy denies some GPUs, but not these.",
          "Make whatever writes the job's device policy deny these nodes too. `gpu-audit explain`"
              + " shows the rule that lets them through.");

  private GpuLeak() {}

  static List<Finding> findings(NodeReach facts) {
    List<Finding> findings = new ArrayList<>();
    for (JobReach job : facts.jobs()) {
      Map<Cause, List<Gpu>> byCause = new LinkedHashMap<>();
      for (Gpu gpu : job.leaked()) {
        byCause.computeIfAbsent(cause(facts, job, gpu), unused -> new ArrayList<>()).add(gpu);
      }
      byCause.values().forEach(gpus -> findings.add(finding(facts, job, gpus)));
    }
    return findings;
  }

  /** Whether some job's leak shows this diagnosis. */
  static boolean shows(NodeReach facts, Diagnosis diagnosis) {
    return facts.jobs().stream().anyMatch(job -> explains(diagnosis, job, job.leaked()));
  }

  private static Finding finding(NodeReach facts, JobReach job, List<Gpu> gpus) {
    Reason reason = reason(facts, job, gpus);
    List<PlaceReach> places =
        job.placesWhere(place -> gpus.stream().anyMatch(gpu -> place.reaches(gpu) == Answer.ALLOW));
    Set<String> own = job.ownNodes();
    List<String> nodes =
        NodeReach.nodesOf(gpus).stream().filter(node -> !own.contains(node)).toList();
    List<Job> exposed = facts.ownersOf(gpus, job.job().id());
    return Finding.of(Rule.GPU_LEAK, reason.cause())
        .job(job.job())
        .pids(NodeReach.pids(places))
        .gpus(gpus)
        .nodes(nodes)
        .evidence(Witness.of(places, nodes))
        .exposes(exposed)
        .saying(
            Words.sentences(
                Words.capital(job.job().title())
                    + " was given "
                    + job.allocationInWords()
                    + " but can "
                    + (job.given().isEmpty() ? "" : "also ")
                    + "open "
                    + Gpu.describe(gpus)
                    + ".",
                Witness.exposure(exposed),
                reason.message()),
            reason.fix());
  }

  private static Reason reason(NodeReach facts, JobReach job, List<Gpu> gpus) {
    return Reason.of(
        facts.evidence().diagnoses().stream()
            .filter(diagnosis -> explains(diagnosis, job, gpus))
            .toList(),
        general(symptom(job, gpus.get(0))));
  }

  /**
   * The cause of {@link #reason} for one GPU. It is asked for every GPU of every job, so builds no
   * text.
   */
  private static Cause cause(NodeReach facts, JobReach job, Gpu gpu) {
    Diagnosis.Symptom symptom = symptom(job, gpu);
    for (Diagnosis diagnosis : facts.evidence().diagnoses()) {
      if (diagnosis.kind() != Diagnosis.Kind.HINT && diagnosis.explains(job.job(), symptom, gpu)) {
        return diagnosis.cause();
      }
    }
    return general(symptom).cause();
  }

  private static Reason general(Diagnosis.Symptom symptom) {
    return symptom == Diagnosis.Symptom.NO_POLICY ? NO_POLICY : PARTIAL_POLICY;
  }

  private static boolean explains(Diagnosis diagnosis, JobReach job, List<Gpu> gpus) {
    for (Gpu gpu : gpus) {
      if (diagnosis.explains(job.job(), symptom(job, gpu), gpu)) {
        return true;
      }
    }
    return false;
  }

  private static Diagnosis.Symptom symptom(JobReach job, Gpu gpu) {
    for (PlaceReach place : job.places()) {
      if (place.reaches(gpu) == Answer.ALLOW && !place.deniesAnyGpu()) {
        return Diagnosis.Symptom.NO_POLICY;
      }
    }
    return Diagnosis.Symptom.PARTIAL_POLICY;
  }
}
