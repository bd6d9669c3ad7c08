package gpuaudit.collect;

import gpuaudit.collect.scheduler.Scheduler;
import gpuaudit.collect.scheduler.container.Docker;
import gpuaudit.collect.scheduler.container.Kubernetes;
import gpuaudit.collect.scheduler.container.Podman;
import gpuaudit.collect.scheduler.declared.Declared;
import gpuaudit.collect.scheduler.gridengine.GridEngine;
import gpuaudit.collect.scheduler.htcondor.HtCondor;
import gpuaudit.collect.scheduler.oar.Oar;
import gpuaudit.collect.scheduler.pbs.Pbs;
import gpuaudit.collect.scheduler.slurm.Slurm;
import gpuaudit.evidence.Manager;
import gpuaudit.snapshot.SchedulerNames;
import java.util.List;
import java.util.stream.Stream;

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
        new Oar(), // a site may still declare its OAR jobs
        new Docker(),
        new Podman());
  }

  /** The names of those, in the same order, and then of every manager. */
  public static List<SchedulerNames> names() {
    return Stream.concat(
            all().stream().map(Scheduler::names), Manager.ALL.stream().map(SchedulerNames::of))
        .toList();
  }
}
