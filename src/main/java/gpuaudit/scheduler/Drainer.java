package gpuaudit.scheduler;

import gpuaudit.host.Deadline;
import java.io.IOException;
import java.util.List;

/** Takes this node out of a scheduler's service, and puts it back. */
public interface Drainer {
  /**
   * What the scheduler says of the node.
   *
   * @param drained it starts no job, and nothing else is the matter with it or pending on it
   * @param reason empty if there is none
   */
  record State(boolean inService, boolean drained, String reason) {}

  /** The scheduler's name for the node. */
  String node();

  State state(Deadline deadline) throws IOException;

  void drain(String reason, Deadline deadline) throws IOException;

  /** Ends the drain, and changes nothing else of the node's state. */
  void resume(Deadline deadline) throws IOException;

  /**
   * Keeps every job off the node but those of this user that name the reservation, which it
   * returns. That lasts until {@link #unreserve}.
   */
  String reserve(String user, Deadline deadline) throws IOException;

  /** Does nothing if there is no such reservation. */
  void unreserve(Deadline deadline) throws IOException;

  /**
   * Which of the scheduler's hooks run gpu-audit.
   *
   * @param faults what keeps one from running, each as a step to take
   * @param advice how to set up the health check
   */
  record Hooks(boolean health, boolean epilog, List<String> faults, String advice) {}

  Hooks hooks();
}
