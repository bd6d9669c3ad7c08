package gpuaudit.audit.rules;

import gpuaudit.audit.reach.Decision;
import gpuaudit.audit.reach.JobReach;
import gpuaudit.audit.reach.NodeReach;
import gpuaudit.audit.reach.PlaceReach;
import gpuaudit.model.evidence.Basis;
import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.Diagnosis;
import gpuaudit.model.evidence.Fix;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.Job;
import gpuaudit.model.evidence.Symptom;
import gpuaudit.model.finding.Finding;
import gpuaudit.model.finding.Rule;
import gpuaudit.text.Lists;
import gpuaudit.text.Words;
import java.util.ArrayList;
import java.util.List;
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

  private static final Reason LEFT_CGROUP =
      new Reason(
          Cause.LEFT_JOB_CGROUP,
          "Some of its processes have been moved out of its cgroup, and so from under its policy.",
          "End those processes. Rootless Podman and `systemd-run --user` move them under the user's"
              + " own systemd, so mask user@.service on compute nodes, or set cgroup_manager ="
              + " \"cgroupfs\" in containers.conf.");

  private GpuLeak() {}

  static List<Finding> findings(NodeReach facts) {
    List<Finding> findings = new ArrayList<>();
    for (JobReach job : facts.jobs()) {
      Lists.grouped(job.leaked(), gpu -> cause(facts, job, gpu))
          .values()
          .forEach(gpus -> findings.add(finding(facts, job, gpus)));
    }
    return findings;
  }

  /** Whether some job's leak shows this diagnosis. */
  static boolean shows(NodeReach facts, Diagnosis.OfSymptom diagnosis) {
    return facts.jobs().stream().anyMatch(job -> explains(facts, diagnosis, job, job.leaked()));
  }

  private static Finding finding(NodeReach facts, JobReach job, List<Gpu> gpus) {
    Reason reason = reason(facts, job, gpus);
    List<PlaceReach> places =
        job.placesWhere(
            place -> gpus.stream().anyMatch(gpu -> place.reaches(gpu) == Decision.ALLOW));
    Set<String> own = job.ownNodes();
    List<String> nodes =
        NodeReach.nodesOf(gpus, places).stream().filter(node -> !own.contains(node)).toList();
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
                "%s was given %s but can %sopen %s."
                    .formatted(
                        Words.capital(job.job().title()),
                        job.allocationInWords(),
                        job.given().isEmpty() ? "" : "also ",
                        Gpu.describe(gpus)),
                Witness.exposure(exposed),
                reason.message()),
            reason.fix());
  }

  static Reason reason(NodeReach facts, JobReach job, List<Gpu> gpus) {
    if (onlyByCardNode(job, gpus.get(0))) {
      return cardNodeOpen(facts);
    }
    return Reason.of(
        facts,
        diagnosis -> explains(facts, diagnosis, job, gpus),
        general(symptom(facts, job, gpus.get(0))));
  }

  /**
   * The cause of {@link #reason} for one GPU. It is asked for every GPU of every job, so builds no
   * text.
   */
  private static Cause cause(NodeReach facts, JobReach job, Gpu gpu) {
    if (onlyByCardNode(job, gpu)) {
      return Cause.DRM_CARD_OPEN;
    }
    Symptom symptom = symptom(facts, job, gpu);
    for (Diagnosis diagnosis : facts.evidence().diagnoses()) {
      if (diagnosis instanceof Diagnosis.OfSymptom its
          && !(its instanceof Diagnosis.Hint)
          && its.explains(job.job(), symptom, gpu)) {
        return diagnosis.cause();
      }
    }
    return general(symptom).cause();
  }

  private static boolean onlyByCardNode(JobReach job, Gpu gpu) {
    return !gpu.drmCards().isEmpty()
        && job.places().stream().allMatch(place -> place.reachesAll(gpu.nodes()) == Decision.DENY);
  }

  private static Reason cardNodeOpen(NodeReach facts) {
    return new Reason(
        Cause.DRM_CARD_OPEN,
        "It is refused the render nodes, but a card node takes the same requests.",
        Fix.of("Have the scheduler deny each GPU's card node with its render node.")
            .then(facts.evidence().adviceOn(Cause.DRM_CARD_OPEN).orElse(Fix.NONE))
            .then("Or keep users from the card nodes, which are usually open to the group video."));
  }

  private static Reason general(Symptom symptom) {
    return switch (symptom) {
      case NO_POLICY -> NO_POLICY;
      case LEFT_CGROUP -> LEFT_CGROUP;
      default -> PARTIAL_POLICY;
    };
  }

  private static boolean explains(
      NodeReach facts, Diagnosis.OfSymptom diagnosis, JobReach job, List<Gpu> gpus) {
    for (Gpu gpu : gpus) {
      if (diagnosis.explains(job.job(), symptom(facts, job, gpu), gpu)) {
        return true;
      }
    }
    return false;
  }

  private static Symptom symptom(NodeReach facts, JobReach job, Gpu gpu) {
    Symptom symptom = Symptom.LEFT_CGROUP;
    for (PlaceReach place : job.places()) {
      if (place.reaches(gpu) == Decision.ALLOW
          && facts.classOf(place).filter(its -> its.basis() == Basis.LEFT_JOB_CGROUP).isEmpty()) {
        if (!place.deniesAnyGpu()) {
          return Symptom.NO_POLICY;
        }
        symptom = Symptom.PARTIAL_POLICY;
      }
    }
    return symptom;
  }
}
