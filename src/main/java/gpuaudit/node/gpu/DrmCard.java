package gpuaudit.node.gpu;

import gpuaudit.host.Host;
import gpuaudit.model.evidence.DeviceNode;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.GpuId;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A card that is used through its render node, as AMD's and Intel's are. Its card node takes every
 * request that the render node does, so that gives the use of it too.
 */
record DrmCard(String pci, String vendor, int index, String renderNode, @Nullable String cardNode) {
  private static final int MAJOR = 226;
  static final String RENDER = "/dev/dri/renderD";

  /** Nothing if the device has no render node, as a BMC's display chip has not. */
  static Optional<DrmCard> at(String pci, String vendor, Gpus found) throws IOException {
    List<String> nodes = found.bus().drmNodesOf(pci);
    return nodes.stream()
        .filter(node -> node.startsWith(RENDER))
        .findFirst()
        .map(render -> new DrmCard(pci, vendor, found.nextIndex(), render, cardAmong(nodes)));
  }

  /** The nodes that a device's drm directory in sysfs names. */
  static List<String> nodesIn(Host host, Path dir) throws IOException {
    return Sysfs.names(host, dir).stream().map(name -> "/dev/dri/" + name).toList();
  }

  static @Nullable String cardAmong(List<String> nodes) {
    return nodes.stream().filter(node -> node.startsWith("/dev/dri/card")).findFirst().orElse(null);
  }

  /** The same card as one of its partitions has it, each being a DRM device of its own. */
  DrmCard through(String render, Gpus found) throws IOException {
    if (render.equals(renderNode)) {
      return this;
    }
    Path siblings = Path.of("/sys/class/drm", Sysfs.name(Path.of(render)), "device/drm");
    return new DrmCard(pci, vendor, index, render, cardAmong(nodesIn(found.host(), siblings)));
  }

  /**
   * The card, or one partition of it. {@code model} and {@code uuid} are the driver's, if it has
   * them.
   */
  Gpu unit(
      @Nullable Integer partition,
      @Nullable String model,
      @Nullable String uuid,
      List<String> shared,
      Gpus found) {
    int minor = Integer.parseInt(renderNode.substring(RENDER.length()));
    boolean asleep = Sysfs.isSuspended(found.host(), pci);
    found.nodes().addOfKernel(renderNode, MAJOR, minor);
    if (asleep) {
      found.nodes().leaveClosed(renderNode);
    }
    return new Gpu(
        partition == null ? GpuId.ofCard(pci) : GpuId.ofPartition(pci, partition),
        pci,
        index,
        vendor,
        model != null
            ? model
            : (vendor + " GPU " + found.bus().attribute(pci, "device").orElse("")).strip(),
        uuid,
        minor,
        null,
        partition,
        List.of(renderNode),
        shared,
        List.of(),
        cardNode != null && found.nodes().add(cardNode, DeviceNode.Role.CARD, null)
            ? cardNode
            : null,
        List.of());
  }
}
