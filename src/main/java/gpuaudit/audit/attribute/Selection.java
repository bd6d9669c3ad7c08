package gpuaudit.audit.attribute;

import gpuaudit.model.evidence.JobId;
import gpuaudit.model.evidence.Place;
import gpuaudit.model.finding.Finding;
import gpuaudit.model.finding.Rule;
import java.util.Collections;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A {@link Scope} as it was found on the node.
 *
 * @param jobs those to report on; none for the whole node, or for a process outside every job
 * @param pid the one process that was asked about
 */
public record Selection(List<JobId> jobs, @Nullable Integer pid) {
  public static final Selection NODE = new Selection(List.of(), null);

  /** For a job that was asked about and is not there. No process has this pid. */
  static final Selection NOTHING = new Selection(List.of(), 0);

  public boolean isNode() {
    return jobs.isEmpty() && pid == null;
  }

  public boolean includesJob(JobId id) {
    return isNode() || jobs.contains(id);
  }

  /**
   * A job's own findings, and those on whoever uses its GPUs or keeps the node from being audited.
   */
  public boolean includes(Finding finding) {
    if ((finding.rule().accusesHolder() || finding.rule() == Rule.UNVERIFIED)
        && !Collections.disjoint(jobs, finding.exposes())) {
      return true;
    }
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
