package gpuaudit.snapshot;

import gpuaudit.evidence.Diagnosis;
import gpuaudit.evidence.FileMode;
import gpuaudit.evidence.Problem;
import gpuaudit.evidence.SchedulerFacts;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What a scheduler knows of this node.
 *
 * @param daemonSeen its node daemon runs where we do, so we see the node as it does
 * @param socket through which an engine takes orders, as root
 */
public record Survey(
    SchedulerFacts facts,
    List<Claim> claims,
    List<Diagnosis> diagnoses,
    List<Problem> problems,
    boolean daemonSeen,
    @Nullable Socket socket) {
  /** A socket's file. */
  public record Socket(String path, FileMode mode) {}

  public Survey diagnosing(List<Diagnosis> others) {
    return new Survey(facts, claims, others, problems, daemonSeen, socket);
  }
}
