package gpuaudit.host;

/** What a bundle calls hosts, users, jobs and containers. */
public interface Aliases {
  /** Leaves every name as it is. */
  Aliases NONE = (kind, name) -> name;

  /** What a name is the name of. */
  enum Kind {
    /** Also a range of hosts, which stays a range. */
    HOST,
    /** Also a group. */
    USER,
    JOB,
    /** Also a pod or a namespace. */
    CONTAINER
  }

  String of(Kind kind, String name);
}
