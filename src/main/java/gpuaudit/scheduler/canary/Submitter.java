package gpuaudit.scheduler.canary;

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

/** A batch scheduler's commands for canary jobs on this node. One instance serves one test. */
public interface Submitter {
  /**
   * Who submits, and where to.
   *
   * @param extra passed to the scheduler's submit command as they are
   */
  record Options(
      String user, @Nullable String partition, @Nullable String reservation, List<String> extra) {}

  /**
   * A job to submit: how many GPUs or instances it asks for, by which {@link Way}, and what it
   * runs.
   */
  record Request(int gpus, String way, String script, Path output) {
    /**
     * Where the test has put the script, with its output redirected, for a scheduler that takes a
     * file.
     */
    public Path scriptFile() {
      return output.resolveSibling(output.getFileName() + ".sh");
    }
  }

  /**
   * Another way to get GPUs than the usual batch job.
   *
   * @param share it takes a part of a GPU
   * @param wrapper the shell words through which the job runs its work; empty for none
   * @param obstacle why the node does not offer it
   */
  record Way(String name, int gpus, boolean share, String wrapper, @Nullable String obstacle) {}

  /** On a node where the scheduler has so many GPUs or instances. */
  default List<Way> ways(int gpus) throws IOException {
    return List.of();
  }

  /** What to do about ssh logins, unless the scheduler is set up to put each into a job. */
  default Optional<String> unadopted() {
    return Optional.of("Keep users from logging in to compute nodes.");
  }

  /** Why no job can start on this node now, and what to do about it. */
  Optional<Problem> obstacle(Deadline deadline) throws IOException;

  /** A shell command by which a job runs {@code command} with only one of its GPUs, if any can. */
  Optional<String> narrowStep(String command) throws IOException;

  /** The command that {@link #submit} would run, to show. */
  List<String> command(Request request) throws IOException;

  JobId submit(Request request, Deadline deadline) throws IOException;

  /** Our canaries that have not ended, by id. */
  Map<JobId, CanarySource.State> states(Deadline deadline) throws IOException;

  void cancel(Collection<JobId> ids, Deadline deadline) throws IOException;

  /**
   * Cancels every canary of this test, even one whose id we never got to read, and no other job.
   */
  void cancelAll(Deadline deadline) throws IOException;
}
