package gpuaudit.collect.gpu;

import gpuaudit.evidence.Gpu;
import gpuaudit.evidence.Inventory;
import gpuaudit.host.Budget;
import gpuaudit.host.Deadline;
import gpuaudit.host.Host;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/** Takes the inventory, vendor by vendor. */
public final class Gpus {
  private final Host host;
  private final PciBus bus;
  private final DeviceNodes nodes;
  private final List<Gpu> gpus = new ArrayList<>();
  private final List<Inventory.Unavailable> unavailable = new ArrayList<>();
  private final List<String> drivers = new ArrayList<>();
  private int cards;

  private Gpus(Host host) {
    this.host = host;
    bus = new PciBus(host);
    nodes = new DeviceNodes(host);
  }

  /**
   * MIG UUIDs cost a run of nvidia-smi, which wakes idle GPUs, so they are found only on request.
   */
  public static Inventory inventory(Host host, Deadline deadline, boolean withMigUuids)
      throws IOException {
    return deadline.call(
        "reading the GPU inventory",
        () -> {
          Gpus found = new Gpus(host);
          // NVIDIA first, so that its cards have the numbers that nvidia-smi gives them.
          new Nvidia(found, Budget.WITH_MARGIN.of(deadline), withMigUuids).find();
          new Amd(found).find();
          new Intel(found).find();
          new Accelerators(found).find();
          String driver = found.drivers.isEmpty() ? null : String.join(", ", found.drivers);
          return new Inventory(
              driver, List.copyOf(found.gpus), found.nodes.all(), List.copyOf(found.unavailable));
        });
  }

  Host host() {
    return host;
  }

  PciBus bus() {
    return bus;
  }

  DeviceNodes nodes() {
    return nodes;
  }

  /** The number of the next card. */
  int nextIndex() {
    return cards++;
  }

  boolean isEmpty() {
    return gpus.isEmpty();
  }

  boolean has(String pci) {
    return gpus.stream().anyMatch(gpu -> gpu.pci().equals(pci));
  }

  void add(List<Gpu> units) {
    gpus.addAll(units);
  }

  void driver(String name) {
    if (!drivers.contains(name)) {
      drivers.add(name);
    }
  }

  void withheld(String pci, String reason) {
    unavailable.add(new Inventory.Unavailable(pci, reason, true));
  }

  void broken(String pci, String reason) {
    unavailable.add(new Inventory.Unavailable(pci, reason, false));
  }

  /** A VFIO group admits one opener, so a probe could keep a virtual machine from starting. */
  void unknownToDriver(String pci) {
    String driver = bus.driverOf(pci).orElse("no driver");
    if (driver.contains("vfio") || driver.equals("pci-stub")) {
      withheld(pci, "bound to " + driver + ", for a virtual machine");
    } else {
      broken(
          pci,
          "it is on the bus, bound to " + driver + ", but its vendor's driver does not show it");
    }
  }
}
