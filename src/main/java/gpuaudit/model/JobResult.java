package gpuaudit.model;

import java.util.List;

/**
 * A row of the matrix. The lists hold GPU ids.
 *
 * @param reaches what at least one of its processes can open
 * @param holds what it has open without having been given it
 * @param unknown what neither a probe nor a policy answered for
 */
public record JobResult(
    String id,
    Verdict verdict,
    String user,
    String name,
    List<String> given,
    List<String> reaches,
    List<String> leaks,
    List<String> holds,
    List<String> lockedOut,
    List<String> unknown) {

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
