package gpuaudit.scheduler;

import gpuaudit.host.Deadline;
import gpuaudit.model.Problem;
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
  record Request(int gpus, String script, Path output) {}

  /**
   * A job that the scheduler still has. With no {@code waitingFor}, it runs or is ending.
   *
   * @param considered the scheduler has looked at it, so it won't start until something ends
   */
  record State(@Nullable String waitingFor, boolean considered) {}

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

  /** Returns the job's id as reports give it. */
  String submit(Request request, Deadline deadline) throws IOException;

  /** Our canaries that have not ended, by id. */
  Map<String, State> states(Deadline deadline) throws IOException;

  void cancel(Collection<String> ids, Deadline deadline) throws IOException;

  /**
   * Cancels every canary of this test, even one whose id we never got to read, and no other job.
   */
  void cancelAll(Deadline deadline) throws IOException;
}
