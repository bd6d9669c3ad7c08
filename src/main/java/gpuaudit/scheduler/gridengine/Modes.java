package gpuaudit.scheduler.gridengine;

import gpuaudit.model.evidence.Allocation;
import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.DeviceNode;
import gpuaudit.model.evidence.Diagnosis;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.Inventory;
import gpuaudit.model.evidence.JobId;
import gpuaudit.model.evidence.Symptom;
import gpuaudit.scheduler.GpuNames;
import gpuaudit.text.Words;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * What the modes of the GPU nodes say of a Grid Engine node. Pure.
 *
 * @param jobGroups the extra group ids of all running jobs
 */
record Modes(Inventory inventory, Set<Long> jobGroups, Marking marking) {
  private DeviceNode nodeOf(Gpu gpu) {
    return inventory.node(gpu.ownNode()).orElseThrow();
  }

  private List<Gpu> open() {
    return inventory.gpusWhere(
        gpu ->
            gpu.nodes().stream()
                .allMatch(path -> inventory.node(path).orElseThrow().mode().opensToOthers()));
  }

  boolean anyOpen() {
    return !open().isEmpty();
  }

  /**
   * The GPUs whose nodes have one of a job's groups; nothing where groups give out no GPU at all.
   */
  Optional<Allocation> allocation(Set<Long> groups) {
    if (groups.isEmpty()
        || (anyOpen()
            && inventory.gpus().stream()
                .noneMatch(gpu -> jobGroups.contains(nodeOf(gpu).mode().gid())))) {
      return Optional.empty();
    }
    List<List<Gpu>> own =
        inventory.gpus().stream()
            .filter(gpu -> groups.contains(nodeOf(gpu).mode().gid()))
            .map(List::of)
            .toList();
    return Optional.of(GpuNames.allocation("the nodes of group " + Words.list(groups), own));
  }

  /**
   * The scheduler's part of the diagnosis.
   *
   * @param prologSetsModes the site means to isolate by file modes
   */
  List<Diagnosis> diagnoses(boolean prologSetsModes) {
    if (!prologSetsModes) {
      return List.of(
          about(Cause.GRIDENGINE_NO_ISOLATION)
              .saying("Grid Engine does not keep jobs from each other's GPUs here.", marking.fix())
              .fault());
    }
    boolean driverResets = open().stream().anyMatch(gpu -> nodeOf(gpu).resetTo() != null);
    Diagnosis.Builder undone =
        about(Cause.GRIDENGINE_NODES_OPEN)
            .gpus(Gpu.ids(open()))
            .saying(
                "The prolog's work is undone, since the nodes are open to all.",
                "Run `chmod 0660` on the GPU nodes at boot"
                    + (driverResets
                        ? ", and load the driver with NVreg_ModifyDeviceFiles=0. "
                            + DeviceNode.MAKE_AT_BOOT
                        : "."));
    return List.of(
        about(Cause.GRIDENGINE_PROLOG)
            .saying("A prolog isolates jobs by file modes.", "")
            .as(Diagnosis.RestsOnModes::new),
        driverResets ? undone.explaining(Symptom.ANY_LEAK) : undone.fault());
  }

  /**
   * The same for a cell that has an RSMAP, where a device policy can take the place of modes.
   *
   * @param confines the cell is set to give jobs one
   * @param jobs one of these that is confined shows a means that we don't know
   */
  List<Diagnosis> diagnosesWithMap(boolean prologSetsModes, boolean confines, List<JobId> jobs) {
    if (confines) {
      return List.of(
          Diagnosis.notApplied(
              GridEngine.NAME,
              "The cell is set to confine devices, yet this job has no device policy.",
              "Look for devices_allow in the job's spooled config. Where that is empty, as for a"
                  + " job with no GPU, systemd denies nothing: have a shepherd wrapper put"
                  + " /dev/null there."));
    }
    if (prologSetsModes) {
      return diagnoses(true);
    }
    Diagnosis.Builder unconfined =
        about(Cause.GRIDENGINE_NO_ISOLATION)
            .jobs(jobs)
            .saying(
                "An RSMAP gives out the GPUs, and nothing keeps a job from the others.",
                marking == Marking.SCOPES
                    ? marking.fix()
                    : marking.fix()
                        + " Or have the shepherd confine jobs, with devices= on each id of the"
                        + " RSMAP or a shepherd_cmd that sets devices_allow.");
    return List.of(
        unconfined.explaining(Symptom.ANY_LEAK), unconfined.as(Diagnosis.NotLoaded::new));
  }

  private static Diagnosis.Builder about(Cause cause) {
    return Diagnosis.of(GridEngine.NAME, cause);
  }
}
