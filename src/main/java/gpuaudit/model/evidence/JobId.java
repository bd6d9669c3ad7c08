package gpuaudit.model.evidence;

import com.fasterxml.jackson.annotation.JsonCreator;
import com.fasterxml.jackson.annotation.JsonValue;

/**
 * Names a job, as in "slurm:42".
 *
 * @param scheduler who gave the name: a scheduler, an engine, or "cgroup" for a bare cgroup
 * @param local the scheduler's own id
 */
public record JobId(String scheduler, String local) {
  private static final String CGROUP = "cgroup";

  /** For a cgroup that an admin asked about, which is judged as a job of its own. */
  public static JobId ofCgroup(String path) {
    return new JobId(CGROUP, path);
  }

  @JsonCreator(mode = JsonCreator.Mode.DELEGATING)
  public static JobId parse(String text) {
    int colon = text.indexOf(':');
    if (colon < 1) {
      throw new IllegalArgumentException("not a job id: " + text);
    }
    return new JobId(text.substring(0, colon), text.substring(colon + 1));
  }

  public boolean isCgroup() {
    return scheduler.equals(CGROUP);
  }

  /** Whether an admin who typed this means this job: "42" and "slurm:42" both do. */
  public boolean answersTo(String typed) {
    return typed.equals(local) || typed.equals(toString());
  }

  @JsonValue
  @Override
  public String toString() {
    return scheduler + ":" + local;
  }
}
