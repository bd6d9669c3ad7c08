package gpuaudit.cli;

import gpuaudit.audit.Devices;
import gpuaudit.host.Deadline;
import gpuaudit.model.Gpu;
import gpuaudit.model.Inventory;
import java.io.IOException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A GPU as an admin names it on the command line. */
final class GpuName {
  static final String HELP =
      "A number from `gpu-audit devices`, a PCI address, a UUID or a device node.";

  private GpuName() {}

  /** Every GPU if no name is given. */
  static List<Gpu> resolve(@Nullable String name, Inventory inventory, Deadline deadline)
      throws IOException {
    if (name == null) {
      return inventory.gpus();
    }
    List<Gpu> found = inventory.named(name);
    if (found.isEmpty() && name.regionMatches(true, 0, "MIG-", 0, 4)) {
      found =
          inventory.withIds(
              Devices.find(deadline).inventory().named(name).stream().map(Gpu::id).toList());
    }
    if (found.isEmpty()) {
      throw new IOException(
          "no GPU here is named \"" + name + "\"; `gpu-audit devices` lists the names");
    }
    return found;
  }
}
