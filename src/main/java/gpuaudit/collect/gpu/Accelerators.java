package gpuaudit.collect.gpu;

import gpuaudit.evidence.DeviceNode;
import gpuaudit.evidence.FileMode;
import gpuaudit.evidence.Gpu;
import gpuaudit.evidence.GpuId;
import gpuaudit.host.Host;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/** Finds compute accelerators of any vendor under /dev/accel, such as Gaudi. */
final class Accelerators {
  private static final int MAJOR = 261;

  private final Gpus found;
  private final Host host;

  Accelerators(Gpus found) {
    this.found = found;
    this.host = found.host();
  }

  void find() throws IOException {
    Map<String, Integer> minors = new TreeMap<>(PciBus.ORDER);
    for (Path entry : host.list(Path.of("/sys/class/accel"))) {
      Optional<String> pci =
          host.realPath(entry.resolve("device"))
              .map(Sysfs::name)
              .filter(name -> name.matches("\\p{XDigit}{4,}:\\p{XDigit}{2}:\\p{XDigit}{2}\\.\\d"));
      if (Sysfs.name(entry).matches("accel\\d{1,6}") && pci.isPresent() && !found.has(pci.get())) {
        minors.put(pci.get(), Integer.valueOf(Sysfs.name(entry).substring("accel".length())));
      }
    }
    minors.forEach(
        (pci, minor) -> {
          String driver = found.bus().driverOf(pci).orElse("accel");
          if (driver.matches("intel_vpu|amdxdna") && !found.isEmpty()) {
            found.withheld(pci, "the processor's integrated NPU");
            return;
          }
          String node = "/dev/accel/accel" + minor;
          if (!found.nodes().add(node, DeviceNode.Role.GPU, null)) {
            found
                .nodes()
                .addMissing(node, DeviceNode.Role.GPU, MAJOR, minor, new FileMode(0666, 0, 0));
          }
          found.driver(driver);
          found.add(
              List.of(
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
                      List.of())));
        });
  }
}
