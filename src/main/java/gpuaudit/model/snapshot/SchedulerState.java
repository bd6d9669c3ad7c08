package gpuaudit.model.snapshot;

import gpuaudit.model.evidence.Diagnosis;
import gpuaudit.model.evidence.FileMode;
import gpuaudit.model.evidence.Problem;
import gpuaudit.model.evidence.SchedulerFacts;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What a scheduler knows of this node.
 *
 * @param daemonSeen its node daemon runs where we do, so we see the node as it does
 * @param socket through which an engine takes orders, as root
 */
public record SchedulerState(
    SchedulerFacts facts,
    List<Claim> claims,
    List<Diagnosis> diagnoses,
    List<Problem> problems,
    boolean daemonSeen,
    @Nullable Socket socket) {
  /** A socket's file. */
  public record Socket(String path, FileMode mode) {}

  public SchedulerState diagnosing(List<Diagnosis> others) {
    return new SchedulerState(facts, claims, others, problems, daemonSeen, socket);
  }
}
