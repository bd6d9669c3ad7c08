package gpuaudit.attribute;

import gpuaudit.evidence.JobId;
import gpuaudit.evidence.Place;
import gpuaudit.findings.Finding;
import gpuaudit.findings.Rule;
import org.jspecify.annotations.Nullable;

/**
 * A {@link Scope} as it was found on the node.
 *
 * @param job the one job to report on; null for the whole node, or for a process outside every job
 * @param pid the one process that was asked about
 */
public record Selection(@Nullable JobId job, @Nullable Integer pid) {
  public static final Selection NODE = new Selection(null, null);

  /** For a job that was asked about and is not there. No process has this pid. */
  static final Selection NOTHING = new Selection(null, 0);

  public boolean isNode() {
    return job == null && pid == null;
  }

  public boolean includesJob(JobId id) {
    return isNode() || id.equals(job);
  }

  /** Whatever keeps the node from being audited is about every subject. */
  public boolean includes(Finding finding) {
    JobId itsJob = finding.job();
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
