package gpuaudit.audit;

import gpuaudit.scheduler.Scheduler;
import gpuaudit.scheduler.declared.Declared;
import gpuaudit.scheduler.slurm.Slurm;
import java.util.List;

/** Every scheduler that we know. Where two claim a process, the earlier has it. */
final class Schedulers {
  private Schedulers() {}

  static List<Scheduler> all() {
    return List.of(new Slurm(), new Declared());
  }
}
