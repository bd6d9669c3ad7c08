package gpuaudit.command.self;

import gpuaudit.model.evidence.Access;
import gpuaudit.model.evidence.DeviceNode;
import gpuaudit.model.evidence.Errno;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.Inventory;
import java.util.List;
import java.util.Optional;
import java.util.function.BiFunction;
import java.util.stream.Stream;

/**
 * The kernel's answers to this process, GPU by GPU.
 *
 * @param needsUvm that driver is loaded, so CUDA needs its node
 * @param onDemand nvidia-modprobe would make a missing node for any user
 */
record OwnReach(
    Inventory inventory,
    BiFunction<String, Access, Errno> kernel,
    boolean needsUvm,
    boolean onDemand) {
  /** A node that does not open, and why. */
  record Obstacle(String node, Errno errno) {
    @Override
    public String toString() {
      return node
          + (errno.equals(Errno.EPERM)
              ? " is denied by the cgroup"
              : errno.equals(Errno.EACCES)
                  ? " is denied by its file mode"
                  : errno.equals(Errno.ENOENT) ? " is missing" : " gives " + errno);
    }
  }

  /** Reading or writing, either is reach. */
  boolean reaches(Gpu gpu) {
    return gpu.nodes().stream().allMatch(this::opensAnyWay)
        || gpu.drmCards().stream().anyMatch(this::opensAnyWay);
  }

  /** What keeps this process from the GPU's own nodes. Its runtime then does not number it. */
  Optional<Obstacle> obstacle(Gpu gpu) {
    return first(gpu.nodes().stream());
  }

  /** What keeps it from the nodes that every user of such a GPU needs as well. */
  Optional<Obstacle> sharedObstacle(Gpu gpu) {
    List<String> needed =
        switch (gpu.vendor()) {
          case "NVIDIA" ->
              needsUvm ? List.of("/dev/nvidiactl", "/dev/nvidia-uvm") : List.of("/dev/nvidiactl");
          case "AMD" -> List.of("/dev/kfd");
          default -> List.of();
        };
    return first(Stream.concat(needed.stream(), gpu.sharedNodes().stream()))
        .filter(obstacle -> !(onDemand && gpu.isNvidia() && obstacle.errno().equals(Errno.ENOENT)));
  }

  /** A node that is not there yet can't be asked about, and is no isolation. */
  boolean isUndecided(Gpu gpu) {
    return onDemand
        && gpu.isNvidia()
        && !reaches(gpu)
        && gpu.nodes().stream()
            .allMatch(
                path ->
                    opensAnyWay(path)
                        || inventory
                            .node(path)
                            .filter(node -> node.missing() && !node.cannotBeMade())
                            .isPresent());
  }

  private Optional<Obstacle> first(Stream<String> paths) {
    return paths
        .map(path -> new Obstacle(path, answer(path, neededAccess(path))))
        .filter(obstacle -> !obstacle.errno().equals(Errno.OK))
        .findFirst();
  }

  private Access neededAccess(String path) {
    return inventory.node(path).map(DeviceNode::neededAccess).orElse(Access.READ_WRITE);
  }

  private boolean opensAnyWay(String path) {
    return answer(path, Access.READ).equals(Errno.OK)
        || answer(path, Access.WRITE).equals(Errno.OK);
  }

  /** A stale node, or a plain file in a node's place, opens and leads nowhere. */
  private Errno answer(String path, Access way) {
    return inventory.node(path).filter(DeviceNode::missing).isPresent()
        ? Errno.ENOENT
        : kernel.apply(path, way);
  }
}
