package gpuaudit.audit;

import gpuaudit.model.Finding;
import gpuaudit.model.Place;
import gpuaudit.model.Rule;
import org.jspecify.annotations.Nullable;

/**
 * A {@link Focus} as it was found on the node.
 *
 * @param job the one job to report on; null for the whole node, or for a process outside every job
 * @param pid the one process that was asked about
 */
public record Subject(@Nullable String job, @Nullable Integer pid) {
  static final Subject NODE = new Subject(null, null);

  boolean isNode() {
    return job == null && pid == null;
  }

  boolean includesJob(String id) {
    return isNode() || id.equals(job);
  }

  /** Whatever keeps the node from being audited is about every subject. */
  boolean includes(Finding finding) {
    String itsJob = finding.job();
    if (itsJob != null) {
      return includesJob(itsJob);
    }
    return isNode()
        || (finding.rule() == Rule.UNVERIFIED && finding.pids().isEmpty())
        || (pid != null && finding.pids().contains(pid));
  }

  public boolean includes(Place place) {
    return pid == null || place.pids().contains(pid);
  }
}
