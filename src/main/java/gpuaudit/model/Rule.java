package gpuaudit.model;

/** What a finding is about. Outside scripts rely on these ids; docs/rules.md explains each. */
public enum Rule {
  GPU_LEAK(Severity.CRITICAL),
  MIG_ADMIN_LEAK(Severity.CRITICAL),
  SHARED_GPU(Severity.CRITICAL),
  FOREIGN_HOLDER(Severity.CRITICAL),
  OUTSIDE_JOB(Severity.WARNING),
  LOCKED_OUT(Severity.WARNING),
  PERMISSIONS_RESET(Severity.WARNING),
  POLICY_MISMATCH(Severity.WARNING),
  MISCONFIGURED(Severity.WARNING),
  GPU_COUNT(Severity.WARNING),
  UNVERIFIED(Severity.UNKNOWN),
  SIDE_DOOR(Severity.INFO);

  private final Severity severity;

  Rule(Severity severity) {
    this.severity = severity;
  }

  /** The severity that it has unless the config says otherwise. */
  public Severity severity() {
    return severity;
  }

  @Override
  public String toString() {
    return Words.kebab(this);
  }
}
