package gpuaudit.scheduler.slurm.conf;

/**
 * A key and its value, with the place where an admin would change it.
 *
 * @param key in lower case
 * @param line 0 where it is not from a file
 */
public record ConfSetting(String key, String value, String file, int line) {
  /** "/etc/slurm/cgroup.conf (line 3)". */
  public String where() {
    return line == 0 ? file : file + " (line " + line + ")";
  }
}
