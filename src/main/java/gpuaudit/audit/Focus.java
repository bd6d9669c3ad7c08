package gpuaudit.audit;

/** What a scan is about: the node, or one job, process or cgroup on it. */
public record Focus(Kind kind, String target) {
  public static final Focus NODE = new Focus(Kind.NODE, "");

  /** How to read the target. */
  public enum Kind {
    NODE,
    JOB,
    CGROUP,
    PROCESS,
    /** A bare number: a job if there is one by that id, else a pid. */
    JOB_OR_PROCESS
  }

  /** Reads a target as {@code explain} takes it. */
  public static Focus of(String target) {
    if (target.startsWith("/") || target.startsWith("cgroup:")) {
      return new Focus(Kind.CGROUP, target.replaceFirst("^cgroup:", ""));
    }
    if (target.matches("pid:\\d{1,9}")) {
      return new Focus(Kind.PROCESS, target.substring("pid:".length()));
    }
    return new Focus(target.matches("\\d{1,9}") ? Kind.JOB_OR_PROCESS : Kind.JOB, target);
  }
}
