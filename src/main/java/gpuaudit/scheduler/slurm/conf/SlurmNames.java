package gpuaudit.scheduler.slurm.conf;

import gpuaudit.model.snapshot.SchedulerNames;
import java.util.regex.Pattern;

/** The names by which the rest of the program knows Slurm. */
public final class SlurmNames {
  public static final String ID = "slurm";
  public static final SchedulerNames ALL =
      new SchedulerNames(
              ID,
              "Slurm",
              SchedulerNames.Role.SCHEDULER,
              Pattern.compile("slurmd([-@_].*)?|(.*_)?slurmstepd.*"),
              "SLURM_JOB_ID",
              null)
          .startedBy("slurmd");

  private SlurmNames() {}
}
