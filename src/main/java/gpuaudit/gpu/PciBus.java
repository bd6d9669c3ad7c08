package gpuaudit.gpu;

import gpuaudit.host.HostFiles;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** The PCI devices in sysfs, and the DRM nodes that belong to them. */
final class PciBus {
  private static final Path DEVICES = Path.of("/sys/bus/pci/devices");
  private static final Path DRM = Path.of("/sys/class/drm");
  private static final Pattern DRM_NODE = Pattern.compile("(card|renderD)\\d+");

  /** Bus order. A domain has four digits or more, so a longer address is a later one. */
  static final Comparator<String> ORDER =
      Comparator.comparing(String::length).thenComparing(Comparator.naturalOrder());

  private PciBus() {}

  /**
   * One vendor's devices of some classes, in bus order: its GPUs, not its audio or its switches.
   */
  static List<String> devices(String vendor, String... classes) throws IOException {
    return HostFiles.list(DEVICES).stream()
        .map(HostFiles::name)
        .filter(address -> attribute(address, "vendor").orElse("").equals(vendor))
        .filter(
            address ->
                Stream.of(classes).anyMatch(attribute(address, "class").orElse("")::startsWith))
        .sorted(ORDER)
        .toList();
  }

  static Optional<String> attribute(String address, String name) {
    return HostFiles.value(DEVICES.resolve(address).resolve(name));
  }

  static Optional<String> driverOf(String address) {
    return HostFiles.linkTarget(DEVICES.resolve(address).resolve("driver")).map(HostFiles::name);
  }

  /** Only sysfs pairs these: DRM numbers follow no GPU order, and a BMC's chip takes one too. */
  static List<String> drmNodesOf(String address) throws IOException {
    Stream<Path> linked =
        HostFiles.list(DRM).stream()
            .filter(
                node ->
                    HostFiles.realPath(node.resolve("device"))
                        .filter(device -> device.endsWith(address))
                        .isPresent());
    return Stream.concat(HostFiles.list(DEVICES.resolve(address).resolve("drm")).stream(), linked)
        .map(HostFiles::name)
        .filter(DRM_NODE.asMatchPredicate())
        .distinct()
        .sorted()
        .map(name -> "/dev/dri/" + name)
        .toList();
  }
}
