package gpuaudit.gpu;

import gpuaudit.host.HostFiles;
import gpuaudit.model.DeviceNode;
import gpuaudit.model.FileMode;
import gpuaudit.model.Gpu;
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

  Accelerators(Gpus found) {
    this.found = found;
  }

  void find() throws IOException {
    Map<String, Integer> minors = new TreeMap<>(PciBus.ORDER);
    for (Path entry : HostFiles.list(Path.of("/sys/class/accel"))) {
      Optional<String> pci =
          HostFiles.realPath(entry.resolve("device"))
              .map(HostFiles::name)
              .filter(name -> name.matches("\\p{XDigit}{4,}:\\p{XDigit}{2}:\\p{XDigit}{2}\\.\\d"));
      if (HostFiles.name(entry).matches("accel\\d{1,6}")
          && pci.isPresent()
          && !found.has(pci.get())) {
        minors.put(pci.get(), Integer.valueOf(HostFiles.name(entry).substring("accel".length())));
      }
    }
    minors.forEach(
        (pci, minor) -> {
          String driver = PciBus.driverOf(pci).orElse("accel");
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
                      pci,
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
