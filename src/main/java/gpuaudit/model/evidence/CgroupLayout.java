package gpuaudit.model.evidence;

import gpuaudit.text.Words;

/** Which of the hierarchies that decide device access are mounted. */
public enum CgroupLayout {
  V1,
  V2,
  HYBRID,
  NONE,
  /** The audit ended before it read the mounts. */
  UNKNOWN;

  @Override
  public String toString() {
    return Words.kebab(this);
  }
}
