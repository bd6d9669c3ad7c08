package gpuaudit.scheduler;

import gpuaudit.host.Deadline;
import java.io.IOException;
import java.util.Optional;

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
   * The settings that bear on isolation, in a form that comments and layout don't change. Nothing
   * unless the node's daemon is known to have read its files since they last changed.
   */
  Optional<String> loadedSettings();
}
