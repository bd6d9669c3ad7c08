package gpuaudit.node.gpu;

import gpuaudit.host.Host;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.GpuId;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/** Finds compute accelerators of any vendor under /dev/accel, such as Gaudi. */
final class Accelerators {
  private static final int MAJOR = 261;
  private static final String HABANA = "0x1da3";
  private static final Path CLASS = Path.of("/sys/class/accel");

  /** Intel's own Gaudi driver gives its devices no PCI parent, and names the address in a file. */
  private static final Path VIRTUAL = Path.of("/sys/devices/virtual/accel");

  static final List<String> DRIVER_FILES =
      List.of(CLASS + "/accel*/device/pci_addr", VIRTUAL + "/accel*/device/pci_addr");

  private final Gpus found;
  private final Host host;

  Accelerators(Gpus found) {
    this.found = found;
    this.host = found.host();
  }

  void find() throws IOException {
    Map<String, Integer> minors = new TreeMap<>(PciBus.ORDER);
    List<Path> entries = host.list(CLASS);
    boolean lookFurther =
        entries.isEmpty() && (found.isEmpty() || !found.bus().devices(HABANA, "0x").isEmpty());
    for (Path entry : lookFurther ? host.list(VIRTUAL) : entries) {
      String name = Sysfs.name(entry);
      if (name.matches("accel\\d{1,6}")) {
        int minor = Integer.parseInt(name.substring("accel".length()));
        addressOf(entry).filter(pci -> !found.has(pci)).ifPresent(pci -> minors.put(pci, minor));
      }
    }
    minors.forEach(
        (pci, minor) -> {
          String driver = found.bus().driverOf(pci).orElse("accel");
          if (driver.matches("intel_vpu|amdxdna")) {
            found.integrated(pci, "NPU", () -> add(pci, minor, driver));
          } else {
            add(pci, minor, driver);
          }
        });
    found.bus().devices(HABANA, "0x12").stream()
        .filter(pci -> !minors.containsKey(pci))
        .forEach(found::unknownToDriver);
  }

  private Optional<String> addressOf(Path entry) throws IOException {
    Optional<String> parent =
        host.realPath(entry.resolve("device")).map(Sysfs::name).filter(Accelerators::isAddress);
    return parent.isPresent()
        ? parent
        : found.files().value(entry.resolve("device/pci_addr")).filter(Accelerators::isAddress);
  }

  private static boolean isAddress(String text) {
    return text.matches("\\p{XDigit}{4,}:\\p{XDigit}{2}:\\p{XDigit}{2}\\.\\d");
  }

  private void add(String pci, int minor, String driver) {
    String node = "/dev/accel/accel" + minor;
    found.nodes().addOfKernel(node, MAJOR, minor);
    found.driver(driver);
    found.add(
        new Gpu(
            GpuId.ofCard(pci),
            pci,
            found.nextIndex(),
            "other",
            driver + " accelerator",
            null,
            minor,
            null,
            null,
            List.of(node),
            List.of(),
            List.of()));
  }
}
