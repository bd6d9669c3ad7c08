package gpuaudit.audit.rules;

import gpuaudit.audit.reach.Decision;
import gpuaudit.audit.reach.JobReach;
import gpuaudit.audit.reach.NodeReach;
import gpuaudit.audit.reach.PlaceReach;
import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.DeviceNode;
import gpuaudit.model.evidence.Diagnosis;
import gpuaudit.model.evidence.FileMode;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.finding.Finding;
import gpuaudit.model.finding.Rule;
import gpuaudit.text.Words;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiPredicate;

/** {@code permissions-reset}: isolation rests on file modes that any user can have put back. */
final class PermissionsReset {

  private static final String WHY =
      " only by file modes, and any user can have nvidia-modprobe put those back.";

  private PermissionsReset() {}

  static List<Finding> findings(NodeReach facts) {
    List<Finding> findings = new ArrayList<>();
    for (JobReach job : facts.jobs()) {
      if (job.places().stream().noneMatch(PlaceReach::restsOnModes)) {
        continue;
      }
      BiPredicate<PlaceReach, Gpu> atRisk =
          (place, gpu) ->
              place.reaches(gpu) == Decision.DENY
                  && gpu.nodes().stream().allMatch(place::reachesAfterReset);
      List<Gpu> gpus =
          facts.gpusWhere(
              gpu ->
                  job.isForeign(gpu)
                      && !job.reached().contains(gpu)
                      && job.places().stream().anyMatch(place -> atRisk.test(place, gpu)));
      if (!gpus.isEmpty()) {
        List<PlaceReach> places =
            job.placesWhere(place -> gpus.stream().anyMatch(gpu -> atRisk.test(place, gpu)));
        List<String> nodes =
            NodeReach.nodesOf(gpus).stream()
                .filter(
                    node -> places.stream().anyMatch(place -> place.reaches(node) == Decision.DENY))
                .toList();
        findings.add(
            Finding.of(Rule.PERMISSIONS_RESET, Cause.MODIFY_DEVICE_FILES)
                .job(job.job())
                .pids(NodeReach.pids(places))
                .gpus(gpus)
                .nodes(nodes)
                .evidence(Witness.ofRefusal(places, nodes))
                .saying(
                    Words.capital(job.job().title()) + " is kept from " + Gpu.describe(gpus) + WHY,
                    fix(facts, nodes)));
      }
    }
    return findings.isEmpty() ? beforeAnyJob(facts) : findings;
  }

  /** The modes are all that there will be where the scheduler confines nobody, or says they are. */
  private static List<Finding> beforeAnyJob(NodeReach facts) {
    boolean byDesign = !facts.evidence().diagnoses(Diagnosis.RestsOnModes.class).isEmpty();
    List<Diagnosis.Fault> faults = Misconfigured.unshownFaults(facts);
    Map<Gpu, List<DeviceNode>> guards = new LinkedHashMap<>();
    for (Gpu gpu : facts.gpus()) {
      List<DeviceNode> guard =
          byDesign
              ? facts.evidence().inventory().node(gpu.ownNode()).stream().toList()
              : faults.stream().anyMatch(fault -> fault.covers(gpu))
                  ? Misconfigured.closedNodes(facts, gpu)
                  : List.of();
      if (!guard.isEmpty() && guard.stream().allMatch(PermissionsReset::reopens)) {
        guards.put(gpu, guard);
      }
    }
    List<String> nodes =
        guards.values().stream().flatMap(List::stream).map(DeviceNode::path).distinct().toList();
    return guards.isEmpty()
        ? List.of()
        : List.of(
            Finding.of(Rule.PERMISSIONS_RESET, Cause.MODIFY_DEVICE_FILES)
                .gpus(guards.keySet())
                .nodes(nodes)
                .saying(
                    "Jobs are kept from " + Gpu.describe(guards.keySet()) + WHY,
                    fix(facts, nodes)));
  }

  private static boolean reopens(DeviceNode node) {
    FileMode resetTo = node.resetTo();
    return resetTo != null && resetTo.opensToOthers();
  }

  private static String fix(NodeReach facts, List<String> nodes) {
    List<String> steps = new ArrayList<>();
    if (!Collections.disjoint(nodes, facts.nodes(DeviceNode.Role.GPU))) {
      steps.add(
          "The driver has ModifyDeviceFiles: 1. Put `options nvidia NVreg_ModifyDeviceFiles=0` in"
              + " /etc/modprobe.d/nvidia.conf and reload the driver. "
              + DeviceNode.MAKE_AT_BOOT);
    }
    if (!Collections.disjoint(nodes, facts.nodes(DeviceNode.Role.MIG))) {
      steps.add(
          "Write `DeviceFileModify: 0` to each instance's access file under"
              + " /proc/driver/nvidia/capabilities, once its node exists: after that, nothing"
              + " creates it.");
    }
    return String.join(" ", steps);
  }
}
