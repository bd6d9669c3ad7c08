package gpuaudit.model.report;

import gpuaudit.model.evidence.GpuId;
import gpuaudit.model.evidence.JobId;
import gpuaudit.model.finding.Finding;
import gpuaudit.model.finding.Rule;
import gpuaudit.text.Words;
import java.util.List;

/**
 * A row of the matrix.
 *
 * @param reaches what at least one of its processes can open
 * @param holds what it has open without having been given it
 * @param unknown what neither a probe nor a policy answered for
 */
public record JobResult(
    JobId id,
    Verdict verdict,
    String user,
    String name,
    List<GpuId> given,
    List<GpuId> reaches,
    List<GpuId> leaks,
    List<GpuId> holds,
    List<GpuId> lockedOut,
    List<GpuId> unknown) {

  /** The answer for one job. */
  public enum Verdict {
    ISOLATED,
    LEAKING,
    UNVERIFIED;

    /** Findings about the job can only make its verdict worse. */
    public Verdict with(List<Finding> findings) {
      if (this == LEAKING || findings.stream().anyMatch(Finding::isLeak)) {
        return LEAKING;
      }
      return findings.stream().anyMatch(finding -> finding.rule() == Rule.UNVERIFIED)
          ? UNVERIFIED
          : this;
    }

    @Override
    public String toString() {
      return Words.kebab(this);
    }
  }

  public JobResult with(List<Finding> findings) {
    return new JobResult(
        id, verdict.with(findings), user, name, given, reaches, leaks, holds, lockedOut, unknown);
  }
}
