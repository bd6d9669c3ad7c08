package gpuaudit.scheduler;

import gpuaudit.host.Deadline;
import gpuaudit.model.evidence.JobId;
import gpuaudit.model.evidence.Problem;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Runs canary jobs on this node, for the acceptance test. One instance serves one test. */
public interface Submitter {
  /**
   * Who submits, and where to.
   *
   * @param extra passed to the scheduler's submit command as they are
   */
  record Options(
      String user, @Nullable String partition, @Nullable String reservation, List<String> extra) {}

  /** A job to submit: how many GPUs or instances it asks for, and what it runs. */
  record Request(int gpus, String script, Path output) {
    /**
     * Where the test has put the script, with its output redirected, for a scheduler that takes a
     * file.
     */
    public Path scriptFile() {
      return output.resolveSibling(output.getFileName() + ".sh");
    }
  }

  /** How far a job that the scheduler still has is from starting. */
  enum Wait {
    /** It runs, or is ending. */
    STARTED,
    /** The scheduler has not looked at it yet, and gives no reason. */
    UNSEEN,
    /** It may start in the scheduler's next cycle. */
    UNMATCHED,
    /** What it asked for is taken, or is not there. */
    RESOURCES,
    /** Something else holds it back. */
    HELD
  }

  /** A job that the scheduler still has. {@code reason} is in the scheduler's words, to show. */
  record State(Wait waits, String reason) {
    public boolean isPending() {
      return waits != Wait.STARTED;
    }

    public boolean mayStartSoon() {
      return waits == Wait.UNSEEN || waits == Wait.UNMATCHED;
    }
  }

  /** Site policy does not allow such a job. Any other failure is a plain IOException. */
  final class Refused extends IOException {
    public Refused(String message) {
      super(message);
    }
  }

  /** Why no job can start on this node now, and what to do about it. */
  Optional<Problem> obstacle(Deadline deadline) throws IOException;

  /** A shell command by which a job runs {@code command} with only one of its GPUs, if any can. */
  Optional<String> narrowStep(String command) throws IOException;

  /** The command that {@link #submit} would run, to show. */
  List<String> command(Request request) throws IOException;

  JobId submit(Request request, Deadline deadline) throws IOException;

  /** Our canaries that have not ended, by id. */
  Map<JobId, State> states(Deadline deadline) throws IOException;

  void cancel(Collection<JobId> ids, Deadline deadline) throws IOException;

  /**
   * Cancels every canary of this test, even one whose id we never got to read, and no other job.
   */
  void cancelAll(Deadline deadline) throws IOException;
}
