package gpuaudit.model.report;

import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.JobId;
import gpuaudit.model.finding.Status;
import gpuaudit.text.Words;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One case of an acceptance test.
 *
 * @param cause why it did not pass, in the words of {@link Finding#cause}
 * @param jobs its canary jobs
 */
public record TestCase(
    String name, Result result, @Nullable Cause cause, String message, List<JobId> jobs) {

  /** How a case ended. */
  public enum Result {
    PASSED(Status.OK),
    FAILED(Status.CRITICAL),
    UNKNOWN(Status.UNKNOWN),
    SKIPPED(Status.OK);

    private final Status status;

    Result(Status status) {
      this.status = status;
    }

    public Status status() {
      return status;
    }

    @Override
    public String toString() {
      return Words.kebab(this);
    }
  }
}
