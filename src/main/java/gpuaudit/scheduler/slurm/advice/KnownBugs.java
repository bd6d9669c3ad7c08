package gpuaudit.scheduler.slurm.advice;

import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.Diagnosis;
import gpuaudit.model.evidence.Symptom;
import gpuaudit.scheduler.slurm.conf.SlurmNames;
import gpuaudit.scheduler.slurm.conf.Slurmd;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Isolation bugs in Slurm's releases, from its change logs. Each is named only beside its symptom.
 */
final class KnownBugs {
  /** What a node must have for a bug to occur there. */
  enum Needs {
    NOTHING,
    CGROUP_V2,
    DETECTED_MIG,
    DETECTED_MIG_OUT_OF_ORDER,
    MPS,
    SHARDS
  }

  private record Bug(String fixedIn, Needs needs, Symptom symptom, String what) {}

  private static final List<Bug> BUGS =
      List.of(
          new Bug(
              "17.11.1",
              Needs.NOTHING,
              Symptom.NO_POLICY,
              "ConstrainDevices did not work properly"),
          new Bug(
              "19.05.3", Needs.MPS, Symptom.LOCKED_OUT, "GPUs were refused where MPS was enabled"),
          new Bug(
              "22.05.6",
              Needs.DETECTED_MIG_OUT_OF_ORDER,
              Symptom.PARTIAL_POLICY,
              "MIG capabilities were wrong for a GPU whose minor differs from its NVML index"),
          new Bug(
              "23.02.4",
              Needs.CGROUP_V2,
              Symptom.NO_POLICY,
              "loading the device program could fail for want of log space"),
          new Bug(
              "23.02.7",
              Needs.DETECTED_MIG,
              Symptom.PARTIAL_POLICY,
              "jobs could be confined to the wrong MIG instances"),
          new Bug(
              "23.02.7",
              Needs.DETECTED_MIG,
              Symptom.LOCKED_OUT,
              "jobs could be confined to the wrong MIG instances"),
          new Bug(
              "23.11.5",
              Needs.SHARDS,
              Symptom.DOUBLE_ALLOCATION,
              "a GPU and a shard of it could be allocated at the same time"),
          new Bug(
              "25.05.0",
              Needs.CGROUP_V2,
              Symptom.NO_POLICY,
              "a job ran unconfined if its program failed to load (the log says \"BPF load error\";"
                  + " raise slurmd's LimitMEMLOCK)"));

  private KnownBugs() {}

  static List<Diagnosis> of(@Nullable String version, Set<Needs> met) {
    return BUGS.stream()
        .filter(bug -> Slurmd.isBefore(version, bug.fixedIn()))
        .filter(bug -> bug.needs() == Needs.NOTHING || met.contains(bug.needs()))
        .map(
            bug ->
                Diagnosis.of(SlurmNames.ID, Cause.SLURM_KNOWN_BUG)
                    .saying("", "Before Slurm " + bug.fixedIn() + " " + bug.what() + ".")
                    .as(statement -> new Diagnosis.Hint(statement, bug.symptom(), true)))
        .toList();
  }
}
