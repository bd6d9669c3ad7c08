package gpuaudit.node.gpu;

import gpuaudit.host.Budget;
import gpuaudit.host.Deadline;
import gpuaudit.host.DriverFiles;
import gpuaudit.host.Host;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.Inventory;
import gpuaudit.text.Io;
import gpuaudit.text.Lists;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/** Takes the inventory, vendor by vendor. */
public final class Gpus {
  private final Host host;
  private final DriverFiles files;
  private final List<Integrated> integrated = new ArrayList<>();
  private final PciBus bus;
  private final DeviceNodes nodes;
  private final List<Gpu> gpus = new ArrayList<>();
  private final List<Inventory.Unavailable> unavailable = new ArrayList<>();
  private final List<Inventory.Unaudited> unaudited = new ArrayList<>();
  private final List<String> drivers = new ArrayList<>();
  private int cards;

  private record Integrated(String pci, String what, Io.Step addition) {}

  private Gpus(Host host, Deadline deadline) throws IOException {
    this.host = host;
    // First, so that the driver's files are read while we read the kernel's own.
    files =
        host.driverFiles(
            Lists.concat(
                Nvidia.DRIVER_FILES,
                Amd.DRIVER_FILES,
                Accelerators.DRIVER_FILES,
                Family.DRIVER_FILES),
            Budget.DRIVER.of(deadline));
    nodes = new DeviceNodes(host);
    bus = new PciBus(host);
  }

  /** It has no MIG UUIDs or profiles. {@link MigQuery} adds those. */
  public static Inventory inventory(Host host, Deadline deadline) throws IOException {
    return deadline.call(
        "reading the GPU inventory", () -> new Gpus(host, deadline).find(deadline));
  }

  private Inventory find(Deadline deadline) throws IOException {
    // NVIDIA first, so that its cards have the numbers that nvidia-smi gives them.
    new Nvidia(this, Budget.WITH_MARGIN.of(deadline)).find();
    new Amd(this).find();
    new Intel(this).find();
    new Accelerators(this).find();
    OtherVendors others = new OtherVendors(this);
    others.findFamilies();
    others.findUnknown();
    for (Integrated each : integrated) {
      if (gpus.isEmpty() && unavailable.isEmpty()) {
        each.addition().run();
      } else {
        withheld(each.pci(), "the processor's integrated " + each.what());
      }
    }
    return new Inventory(
        drivers.isEmpty() ? null : String.join(", ", drivers),
        List.copyOf(gpus),
        nodes.all(),
        List.copyOf(unavailable),
        List.copyOf(unaudited));
  }

  DriverFiles files() {
    return files;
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

  /** Beside real GPUs no scheduler hands out the processor's own, so it is added only if alone. */
  void integrated(String pci, String what, Io.Step addition) {
    integrated.add(new Integrated(pci, what, addition));
  }

  void add(Gpu gpu) {
    gpus.add(gpu);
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

  void unaudited(String pci, String kind) {
    unaudited.add(new Inventory.Unaudited(pci, kind));
  }

  /** A VFIO group admits one opener, so a probe could keep a virtual machine from starting. */
  boolean isPassedThrough(String pci) {
    return bus.driverOf(pci)
        .filter(name -> name.contains("vfio") || name.equals("pci-stub"))
        .isPresent();
  }

  void unknownToDriver(String pci) {
    String driver = bus.driverOf(pci).orElse("no driver");
    if (isPassedThrough(pci)) {
      withheld(pci, "bound to " + driver + ", for a virtual machine");
    } else if (bus.isVirtualFunction(pci)) {
      withheld(pci, "an SR-IOV virtual function, for a virtual machine");
    } else {
      broken(
          pci,
          "it is on the bus, bound to " + driver + ", but its vendor's driver does not show it");
    }
  }
}
