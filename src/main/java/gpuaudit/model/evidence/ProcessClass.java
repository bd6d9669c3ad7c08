package gpuaudit.model.evidence;

import gpuaudit.text.Words;

/** Every process on the node is in exactly one of these. */
public enum ProcessClass {
  /** Judged against its job's allocation. */
  JOB,
  /** In a job but not of it, or the audit's own. Judged as the site's are. */
  HELPER,
  /** Exempt, or presumed to be the site's until it computes on a job's GPU. */
  SITE,
  /** Any other process of a person, and any other container beside a scheduler. */
  PERSON,
  /** A pod, container or job that no collector can name. Unverified, if it can open a GPU. */
  UNATTRIBUTED;

  @Override
  public String toString() {
    return Words.kebab(this);
  }
}
