package gpuaudit.node.gpu;

import gpuaudit.host.Host;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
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

  private final Host host;
  private final Map<String, String> vendors = new TreeMap<>(ORDER);

  PciBus(Host host) throws IOException {
    this.host = host;
    for (Path device : host.list(DEVICES)) {
      vendors.put(Sysfs.name(device), code(Sysfs.name(device), "vendor", 4));
    }
  }

  /** Each device's vendor, in bus order. */
  Map<String, String> vendors() {
    return vendors;
  }

  static Path file(String address, String name) {
    return DEVICES.resolve(address).resolve(name);
  }

  /**
   * One vendor's devices of some classes, in bus order: its GPUs, not its audio or its switches.
   */
  List<String> devices(String vendor, String... classes) {
    return vendors.keySet().stream()
        .filter(address -> vendor.equals(vendors.get(address)))
        .filter(address -> Stream.of(classes).anyMatch(code(address, "class", 6)::startsWith))
        .toList();
  }

  /**
   * Every device has these, so one that lacks them could be a GPU. Empty if it has been unplugged.
   */
  private String code(String address, String name, int digits) {
    String code = attribute(address, name).orElse("");
    if (code.length() != "0x".length() + digits && host.exists(DEVICES.resolve(address))) {
      String why = file(address, name) + " does not say what the device is";
      throw new UncheckedIOException(why, new IOException(why));
    }
    return code;
  }

  boolean isVirtualFunction(String address) {
    return host.lstat(file(address, "physfn")).isPresent();
  }

  /** One of the PCI core's own, which no driver has a part in. */
  Optional<String> attribute(String address, String name) {
    return host.value(file(address, name));
  }

  Optional<String> driverOf(String address) {
    return host.linkTarget(file(address, "driver")).map(Sysfs::name);
  }

  /** Only sysfs pairs these: DRM numbers follow no GPU order, and a BMC's chip takes one too. */
  List<String> drmNodesOf(String address) throws IOException {
    Stream<Path> linked =
        host.list(DRM).stream()
            .filter(
                node ->
                    host.realPath(node.resolve("device"))
                        .filter(device -> device.endsWith(address))
                        .isPresent());
    return Stream.concat(host.list(file(address, "drm")).stream(), linked)
        .map(Sysfs::name)
        .filter(DRM_NODE.asMatchPredicate())
        .distinct()
        .sorted()
        .map(name -> "/dev/dri/" + name)
        .toList();
  }
}
