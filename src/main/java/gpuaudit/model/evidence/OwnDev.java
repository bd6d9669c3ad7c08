package gpuaudit.model.evidence;

import java.util.List;
import java.util.Optional;

/** The GPUs' nodes in a /dev that is not the node's, as in a container. */
public record OwnDev(List<Node> nodes) {
  /** A character device there. Its path is that of the host's node of the same name. */
  public record Node(String path, int major, int minor, FileMode mode) {
    public boolean leadsTo(DeviceNode node) {
      return major == node.major() && minor == node.minor();
    }
  }

  /**
   * The mode of its copy of a node, under whatever name. Of several, the most open to {@code who}.
   */
  public Optional<FileMode> modeOf(DeviceNode node, Credentials who) {
    FileMode best = null;
    for (Node own : nodes) {
      if (own.leadsTo(node) && (best == null || own.mode.bitsFor(who) > best.bitsFor(who))) {
        best = own.mode;
      }
    }
    return Optional.ofNullable(best);
  }

  public Optional<Node> named(String path) {
    return nodes.stream().filter(own -> own.path.equals(path)).findFirst();
  }
}
