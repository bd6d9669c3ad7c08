package gpuaudit.model.evidence;

import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Accelerators that have one numbered node for each chip. None is ever opened: an open() gives an
 * Ascend chip to the opener's namespace, takes one of a Neuron device's few slots, and powers a
 * Tenstorrent card up.
 *
 * @param vendor its PCI vendor, which may also make other things
 * @param devices a pattern for the PCI device ids that are known to be of the family
 * @param node a chip's node, less its number
 * @param kernelClass the directory under /sys/class that lists the chips
 * @param minorFile the attribute of the PCI device that gives its first node's minor
 * @param pluginId a pattern for a device plugin's id of a chip, less the number of its node
 */
public record DeviceFamily(
    String title,
    String vendor,
    String devices,
    String node,
    List<String> sharedNodes,
    String kernelClass,
    @Nullable String minorFile,
    @Nullable String pluginId) {
  public static final List<DeviceFamily> ALL =
      List.of(
          new DeviceFamily(
              "Ascend",
              "0x19e5",
              "0xd...",
              "/dev/davinci",
              List.of("/dev/davinci_manager", "/dev/devmm_svm", "/dev/hisi_hdc"),
              "devdrv-class",
              "dev_id",
              "ascend\\d+[a-z]?-"),
          new DeviceFamily(
              "Neuron", "0x1d0f", "0x7.6.", "/dev/neuron", List.of(), "neuron_device", null, null),
          new DeviceFamily(
              "Tenstorrent",
              "0x1e52",
              ".*",
              "/dev/tenstorrent/",
              List.of(),
              "tenstorrent",
              null,
              null));

  /** A pattern for the node of any family's chip. */
  public static String chipNodes() {
    return ALL.stream().map(family -> family.node + "\\d+").collect(Collectors.joining("|"));
  }

  /** A pattern for how the path of any GPU's or chip's node starts. */
  public static String anyPrefix() {
    return "(?:/dev/(?:nvidia|dri/|accel/)|"
        + ALL.stream().map(DeviceFamily::node).collect(Collectors.joining("|"))
        + ")";
  }

  /** Like {@link #chipNodes}, with the shared nodes. */
  public static String allNodes() {
    return Stream.concat(
            Stream.of(chipNodes()), ALL.stream().flatMap(family -> family.sharedNodes.stream()))
        .collect(Collectors.joining("|"));
  }

  /** The node that a device plugin's id stands for, in lower case. Any other name stays. */
  static String nodeOf(String name) {
    for (DeviceFamily family : ALL) {
      if (family.pluginId != null && name.contains("-") && name.matches(family.pluginId + "\\d+")) {
        return name.replaceFirst(family.pluginId, family.node);
      }
    }
    return name;
  }
}
