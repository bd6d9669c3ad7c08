package gpuaudit.collect.gpu;

import gpuaudit.evidence.DeviceNode;
import gpuaudit.evidence.FileMode;
import gpuaudit.evidence.Gpu;
import gpuaudit.evidence.GpuId;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * A card whose render node is the GPU, as AMD's and Intel's are.
 *
 * @param sideDoors its card node, which the compute runtimes don't use
 */
record DrmCard(String pci, String vendor, int index, String renderNode, List<String> sideDoors) {
  private static final int MAJOR = 226;

  /** Nothing if the device has no render node, as a BMC's display chip has not. */
  static Optional<DrmCard> at(String pci, String vendor, Gpus found) throws IOException {
    Map<Boolean, List<String>> nodes =
        found.bus().drmNodesOf(pci).stream()
            .collect(Collectors.partitioningBy(node -> node.contains("renderD")));
    return nodes.getOrDefault(true, List.of()).stream()
        .findFirst()
        .map(
            render ->
                new DrmCard(
                    pci,
                    vendor,
                    found.nextIndex(),
                    render,
                    nodes.getOrDefault(false, List.of()).stream()
                        .filter(node -> found.nodes().add(node, DeviceNode.Role.SIDE_DOOR, null))
                        .toList()));
  }

  static int minorOf(String renderNode) {
    return Integer.parseInt(renderNode.substring("/dev/dri/renderD".length()));
  }

  /** The card, or one partition of it, as reached through {@code node}. */
  Gpu unit(String node, @Nullable Integer partition, List<String> shared, Gpus found) {
    if (!found.nodes().add(node, DeviceNode.Role.GPU, null)) {
      found
          .nodes()
          .addMissing(node, DeviceNode.Role.GPU, MAJOR, minorOf(node), new FileMode(0666, 0, 0));
    }
    String model =
        found
            .bus()
            .label(pci, "product_name")
            .filter(name -> !name.isEmpty())
            .orElse(vendor + " GPU " + found.bus().label(pci, "device").orElse(""))
            .strip();
    return new Gpu(
        partition == null ? GpuId.ofCard(pci) : GpuId.ofPartition(pci, partition),
        pci,
        index,
        vendor,
        model,
        found.bus().label(pci, "unique_id").map(id -> "GPU-" + id).orElse(null),
        minorOf(node),
        null,
        partition,
        List.of(node),
        shared,
        sideDoors);
  }
}
