package gpuaudit.reach;

/** What a witness says of one access. Not knowing is an answer of its own, never a denial. */
public enum Answer {
  ALLOW,
  UNKNOWN,
  DENY;

  public static Answer of(boolean allowed) {
    return allowed ? ALLOW : DENY;
  }

  /** Where both must allow, one denial settles it. */
  Answer and(Answer other) {
    return compareTo(other) >= 0 ? this : other;
  }

  /** Where either is enough. */
  Answer or(Answer other) {
    return compareTo(other) <= 0 ? this : other;
  }
}
