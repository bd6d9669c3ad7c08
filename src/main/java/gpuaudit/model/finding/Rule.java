package gpuaudit.model.finding;

import gpuaudit.model.evidence.Cause;
import gpuaudit.text.Words;
import java.util.List;

/** What a finding is about. Outside scripts rely on these ids; docs/rules.md explains each. */
public enum Rule {
  GPU_LEAK(Severity.CRITICAL, Cause.Group.LEAK),
  MIG_ADMIN_LEAK(Severity.CRITICAL, Cause.Group.MIG_ADMIN),
  SHARED_GPU(Severity.CRITICAL, Cause.Group.SHARING, Cause.Group.LEAK),
  FOREIGN_HOLDER(
      Severity.CRITICAL,
      Cause.Group.DESCRIPTOR,
      Cause.Group.ORIGIN,
      Cause.Group.TRACE,
      Cause.Group.LEAK),
  SERVICE_ON_GPU(Severity.WARNING, Cause.Group.PRESUMPTION),
  OUTSIDE_JOB(Severity.WARNING, Cause.Group.ORIGIN),
  LOCKED_OUT(Severity.WARNING, Cause.Group.REFUSAL),
  PERMISSIONS_RESET(Severity.WARNING, Cause.Group.RESET),
  POLICY_MISMATCH(Severity.WARNING, Cause.Group.MISMATCH),
  MISCONFIGURED(Severity.WARNING, Cause.Group.LEAK),
  GPU_COUNT(Severity.WARNING, Cause.Group.COUNT),
  UNVERIFIED(Severity.UNKNOWN, Cause.Group.DOUBT),
  SIDE_DOOR(Severity.INFO, Cause.Group.SIDE_DOOR);

  private final Severity severity;

  @SuppressWarnings("ImmutableEnumChecker") // List.of is immutable
  private final List<Cause.Group> groups;

  Rule(Severity severity, Cause.Group... groups) {
    this.severity = severity;
    this.groups = List.of(groups);
  }

  /** The causes that its findings can have in this release. */
  public List<Cause> causes() {
    return Cause.in(groups);
  }

  /** Whether its findings are about a process that is on a GPU which is not its own. */
  public boolean accusesHolder() {
    return this == FOREIGN_HOLDER || this == SERVICE_ON_GPU;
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
