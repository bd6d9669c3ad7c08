package gpuaudit.audit;

import gpuaudit.model.evidence.Manager;
import gpuaudit.model.snapshot.SchedulerNames;
import gpuaudit.scheduler.JobVariables;
import gpuaudit.scheduler.Scheduler;
import gpuaudit.scheduler.declared.Declared;
import gpuaudit.scheduler.engine.Docker;
import gpuaudit.scheduler.engine.Podman;
import gpuaudit.scheduler.gridengine.GridEngine;
import gpuaudit.scheduler.htcondor.HtCondor;
import gpuaudit.scheduler.kubernetes.Kubernetes;
import gpuaudit.scheduler.manager.Managers;
import gpuaudit.scheduler.oar.Oar;
import gpuaudit.scheduler.pbs.Pbs;
import gpuaudit.scheduler.slurm.Slurm;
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

  public static List<JobVariables> variables() {
    return Stream.concat(
            all().stream().flatMap(each -> each.variables().stream()), Managers.VARIABLES.stream())
        .toList();
  }
}
