package gpuaudit.audit;

import gpuaudit.scheduler.Scheduler;
import gpuaudit.scheduler.container.Docker;
import gpuaudit.scheduler.container.Kubernetes;
import gpuaudit.scheduler.container.Podman;
import gpuaudit.scheduler.declared.Declared;
import gpuaudit.scheduler.gridengine.GridEngine;
import gpuaudit.scheduler.htcondor.HtCondor;
import gpuaudit.scheduler.pbs.Pbs;
import gpuaudit.scheduler.slurm.Slurm;
import java.util.List;

/** Every scheduler that we know. Where two claim a process, the earlier has it. */
public final class Schedulers {
  private Schedulers() {}

  public static List<Scheduler> all() {
    return List.of(
        new Slurm(),
        new HtCondor(),
        new GridEngine(),
        new Pbs(),
        new Kubernetes(),
        new Declared(),
        new Docker(),
        new Podman());
  }
}
