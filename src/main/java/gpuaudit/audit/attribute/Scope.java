package gpuaudit.audit.attribute;

/** What a scan is about: the node, or one job, process or cgroup on it. */
public record Scope(Kind kind, String target) {
  public static final Scope NODE = new Scope(Kind.NODE, "");
  public static final Scope EVERYONE = new Scope(Kind.EVERYONE, "");

  /** How to read the target. */
  public enum Kind {
    NODE,
    /** The node, also probing those who can never be a finding. */
    EVERYONE,
    JOB,
    CGROUP,
    PROCESS,
    /** A bare number: a job if there is one by that id, else a pid. */
    JOB_OR_PROCESS
  }

  /** Reads a target as {@code explain} takes it. */
  public static Scope of(String target) {
    if (target.startsWith("/") || target.startsWith("cgroup:")) {
      return new Scope(Kind.CGROUP, target.replaceFirst("^cgroup:", ""));
    }
    if (target.matches("pid:\\d{1,9}")) {
      return new Scope(Kind.PROCESS, target.substring("pid:".length()));
    }
    return new Scope(target.matches("\\d{1,9}") ? Kind.JOB_OR_PROCESS : Kind.JOB, target);
  }
}
