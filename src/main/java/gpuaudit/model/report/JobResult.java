package gpuaudit.model.report;

import gpuaudit.model.evidence.GpuId;
import gpuaudit.model.evidence.JobId;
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

    @Override
    public String toString() {
      return Words.kebab(this);
    }
  }
}
