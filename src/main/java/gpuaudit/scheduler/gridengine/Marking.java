package gpuaudit.scheduler.gridengine;

import gpuaudit.model.evidence.DeviceNode;
import gpuaudit.model.snapshot.Proc;
import java.util.Collection;

/** What a cell tells its jobs' processes by, which decides how it can keep them from GPUs. */
enum Marking {
  GROUPS(Marking.USE_MODES),
  /** The default from Open Cluster Scheduler 9.1 on, where a job gets no group. */
  SCOPES(
      "Give out the GPUs with an RSMAP, and set shepherd_cmd, with `qconf -mconf`, to a wrapper"
          + " that writes each job's nodes to its spooled config, as in"
          + " `devices_allow=/dev/nvidia0=rw;/dev/nvidiactl=rw;/dev/nvidia-uvm=rw`. For a job with"
          + " no GPU it must write `devices_allow=/dev/null=rw`, since an empty list denies"
          + " nothing. There is one to start from in"
          + " $SGE_ROOT/util/resources/gpu-device-isolation."),
  NEITHER(
      "Add ENABLE_ADDGRP_KILL=true to execd_params, so that each job gets a group. "
          + Marking.USE_MODES);

  private static final String USE_MODES =
      "Make the GPU nodes root:root 0660, have a prolog chgrp each job's nodes to its add_grp_id"
          + " and an epilog undo that, and load the driver with NVreg_ModifyDeviceFiles=0. "
          + DeviceNode.MAKE_AT_BOOT;

  private final String fix;

  Marking(String fix) {
    this.fix = fix;
  }

  /** Running jobs show it. On an idle node, the unit in which the daemon runs does. */
  static Marking of(Collection<SpooledTask> tasks, Proc daemon) {
    if (tasks.stream().anyMatch(task -> !task.groups().isEmpty())) {
      return GROUPS;
    }
    if (tasks.stream().anyMatch(SpooledTask::hasScope)) {
      return SCOPES;
    }
    if (tasks.stream().anyMatch(SpooledTask::started)) {
      return NEITHER;
    }
    return daemon.cgroups().values().stream()
            .anyMatch(path -> path.matches(".*/([^/]+)\\.slice/\\1-execd\\.service"))
        ? SCOPES
        : GROUPS;
  }

  /** How such a cell isolates its jobs. */
  String fix() {
    return fix;
  }
}
