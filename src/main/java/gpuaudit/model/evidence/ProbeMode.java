package gpuaudit.model.evidence;

import gpuaudit.text.Words;

/** The strongest call that a probe may use. */
public enum ProbeMode {
  /** A real open() where that is safe, and faccessat2 elsewhere. */
  OPEN,
  /** Only faccessat2, which never reaches the driver. */
  ACCESS,
  /** No probe: the decoded policy decides. */
  NONE;

  @Override
  public String toString() {
    return Words.kebab(this);
  }
}
