package gpuaudit.model.evidence;

import gpuaudit.text.Words;

/** What a job looks like when a diagnosis applies to it. */
public enum Symptom {
  ANY_LEAK,
  /** It leaks, and its cgroup denies no GPU at all. */
  NO_POLICY,
  /** It leaks, although its cgroup denies some GPUs. */
  PARTIAL_POLICY,
  /** It leaks only through processes that have left its cgroup. */
  LEFT_CGROUP,
  LOCKED_OUT,
  /** Another job was given the same GPU. */
  DOUBLE_ALLOCATION;

  boolean includes(Symptom seen) {
    return this == seen || (this == ANY_LEAK && (seen == NO_POLICY || seen == PARTIAL_POLICY));
  }

  @Override
  public String toString() {
    return Words.kebab(this);
  }
}
