package gpuaudit.rules;

import gpuaudit.evidence.Allocation;
import gpuaudit.evidence.Cause;
import gpuaudit.evidence.Diagnosis;
import gpuaudit.evidence.Gpu;
import gpuaudit.findings.Finding;
import gpuaudit.findings.Rule;
import gpuaudit.reach.JobReach;
import gpuaudit.reach.NodeReach;
import gpuaudit.reach.PlaceReach;
import gpuaudit.text.Words;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** {@code locked-out}: a job is refused a GPU that it was given, or a shared node that it needs. */
final class LockedOut {
  private static final Map<PlaceReach.Outcome, Reason> CAUSES =
      new EnumMap<>(
          Map.of(
              PlaceReach.Outcome.DENIED_BY_CGROUP,
              new Reason(
                  Cause.POLICY_DENIES,
                  "A device policy denies it.",
                  "Find what wrote or rewrote the policy; `gpu-audit explain` names the level that"
                      + " denies. A reload of systemd can do it, and so can a cgroup left from an"
                      + " earlier run of the job. Then requeue the job."),
              PlaceReach.Outcome.DENIED_BY_MODE,
              new Reason(
                  Cause.FILE_MODE_DENIES,
                  "File modes deny it.",
                  "Give the job's user or group access to these nodes, in the prolog or udev rule"
                      + " that sets their modes.")));

  private static final Reason MISSING =
      new Reason(
          Cause.DEVICE_NODE_MISSING,
          "No such node exists, and the driver is set to make none.",
          "Have a boot script make the nodes with mknod, with the numbers that `gpu-audit devices"
              + " --long` shows.");

  private LockedOut() {}

  static List<Finding> findings(NodeReach facts) {
    List<Finding> findings = new ArrayList<>();
    for (JobReach job : facts.jobs()) {
      List<String> needed =
          job.given().stream().flatMap(gpu -> needs(job, gpu)).distinct().toList();
      CAUSES.forEach(
          (refusal, general) -> {
            List<PlaceReach> places =
                job.placesWhere(
                    place ->
                        place.place().wholeAllocationDue()
                            && needed.stream().anyMatch(node -> place.outcome(node) == refusal));
            List<String> nodes =
                needed.stream()
                    .filter(
                        node -> places.stream().anyMatch(place -> place.outcome(node) == refusal))
                    .toList();
            if (!nodes.isEmpty()) {
              findings.add(finding(facts, job, places, nodes, general));
            }
          });
    }
    return findings;
  }

  private static Stream<String> needs(JobReach job, Gpu gpu) {
    Allocation allocation = job.job().allocation();
    return Stream.concat(
        gpu.nodes().stream(),
        allocation != null && allocation.sharedNodesDue()
            ? gpu.sharedNodes().stream()
            : Stream.of());
  }

  private static Finding finding(
      NodeReach facts, JobReach job, List<PlaceReach> places, List<String> nodes, Reason general) {
    List<Gpu> gpus =
        job.given().stream().filter(gpu -> needs(job, gpu).anyMatch(nodes::contains)).toList();
    Reason reason =
        nodes.stream().allMatch(node -> places.get(0).node(node).cannotBeMade())
            ? MISSING
            : Reason.of(
                Reason.fitting(facts, job.job(), Diagnosis.Symptom.LOCKED_OUT, gpus.get(0)),
                general);
    return Finding.of(Rule.LOCKED_OUT, reason.cause())
        .job(job.job())
        .pids(NodeReach.pids(places))
        .gpus(gpus)
        .nodes(nodes)
        .evidence(Witness.ofRefusal(places, nodes))
        .saying(
            Words.sentences(
                Words.capital(job.job().title())
                    + " was given "
                    + Gpu.describe(gpus)
                    + " but can't open "
                    + Words.some(nodes, 3)
                    + ".",
                reason.message()),
            reason.fix());
  }
}
