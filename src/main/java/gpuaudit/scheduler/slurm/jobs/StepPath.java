package gpuaudit.scheduler.slurm.jobs;

import java.util.Objects;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A cgroup path that lies in a Slurm job. The outermost match counts, since a job may make cgroups
 * of any name below its own.
 *
 * @param top the cgroup that holds all of Slurm's jobs
 * @param job a job id, or a SLUID from 26.05 on
 * @param step empty for a process directly in the job's cgroup
 * @param helper it is the v2 leaf in which the step's slurmstepd lives
 */
record StepPath(String top, String jobPath, String job, String step, boolean helper) {
  private static final Pattern LAYOUTS =
      Pattern.compile(
          "(?<jobPath>(?<top>.*?/(?:(?<v1>slurm(?:_[^/]+)?)|(?:[^/]*_)?slurmstepd[^/]*\\.scope))"
              + "(?:/uid_\\d+)?/(?:job_(?<id>\\d{1,10})|(?<sluid>s[0-9A-HJKMNP-TV-Z]{13})))"
              + "(?:/step_(?<step>[^/]+))?(?<rest>/.*)?");

  static Optional<StepPath> parse(String path) {
    Matcher found = LAYOUTS.matcher(path);
    if (!path.contains("slurm") || !found.matches()) {
      return Optional.empty();
    }
    String step = Objects.requireNonNullElse(found.group("step"), "");
    boolean helper =
        found.group("v1") == null && !step.isEmpty() && "/slurm".equals(found.group("rest"));
    return Optional.of(
        new StepPath(
            found.group("top"),
            found.group("jobPath"),
            found.group(found.group("id") == null ? "sluid" : "id"),
            step,
            helper));
  }
}
