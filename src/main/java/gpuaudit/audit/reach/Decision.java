package gpuaudit.audit.reach;

/** What a witness says of one access. Not knowing is an answer of its own, never a denial. */
public enum Decision {
  ALLOW,
  UNKNOWN,
  DENY;

  public static Decision of(boolean allowed) {
    return allowed ? ALLOW : DENY;
  }

  /** Where both must allow, one denial settles it. */
  Decision and(Decision other) {
    return compareTo(other) >= 0 ? this : other;
  }

  /** Where either is enough. */
  Decision or(Decision other) {
    return compareTo(other) <= 0 ? this : other;
  }
}
