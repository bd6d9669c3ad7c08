package gpuaudit.node.gpu;

import gpuaudit.host.Excerpt;
import gpuaudit.model.evidence.DeviceFamily;
import gpuaudit.text.Glob;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Sorts the rest of the PCI bus: known families, unknown accelerators, and everything else. */
final class OtherVendors {
  /**
   * Vendors with a reader of their own, and those whose "accelerators" and display chips are part
   * of a processor, a BMC or a network card.
   */
  private static final List<String> PASSED_OVER =
      List.of(
          "0x10de", "0x1002", "0x8086", "0x1da3", "0x1022", "0x177d", "0x1def", "0x1db7", "0x1a03",
          "0x102b", "0x15b3", "0x14e4", "0x1dd8");

  /** The compression and crypto engines of Huawei's processors, beside its Ascend cards. */
  private static final List<String> BUILT_IN = List.of("0x19e5:0xa*");

  /** Processing accelerators, 3D controllers and co-processors. */
  private static final List<String> COMPUTE_CLASSES = List.of("0x12*", "0x0302*", "0x0b40*");

  /** Google's TPUs, which no class tells from its other devices. Programs use them through VFIO. */
  private static final String TPU = "0x1ae0:0x00(27|56|5e|62|63|6f|76)";

  private record Device(String pci, String vendor, String id, String pciClass) {
    String ids() {
      return vendor + ":" + id;
    }

    boolean computes() {
      return Glob.any(COMPUTE_CLASSES, pciClass) && !Glob.any(BUILT_IN, ids());
    }

    boolean isOf(DeviceFamily family) {
      return vendor.equals(family.vendor()) && (id.matches(family.devices()) || computes());
    }

    boolean isTpu() {
      return vendor.equals("0x1ae0") && ids().matches(TPU);
    }
  }

  private final Gpus found;
  private final List<Device> devices = new ArrayList<>();

  OtherVendors(Gpus found) throws IOException {
    this.found = found;
    for (Map.Entry<String, String> each : found.bus().vendors().entrySet()) {
      if (!PASSED_OVER.contains(each.getValue()) && !found.has(each.getKey())) {
        device(each.getKey(), each.getValue()).ifPresent(devices::add);
      }
    }
  }

  private Optional<Device> device(String pci, String vendor) throws IOException {
    try {
      return Optional.of(
          new Device(pci, vendor, attribute(pci, "device"), attribute(pci, "class")));
    } catch (UncheckedIOException e) {
      // A bundle of the first release has only the vendor of these. A file that can't be read
      // throws a checked exception instead, which fails the scan.
      return Optional.empty();
    }
  }

  private String attribute(String pci, String name) throws IOException {
    return found.host().read(PciBus.file(pci, name), Excerpt.WHOLE).orElse("").strip();
  }

  void findFamilies() throws IOException {
    for (DeviceFamily family : DeviceFamily.ALL) {
      List<Device> members = devices.stream().filter(device -> device.isOf(family)).toList();
      if (!members.isEmpty()) {
        devices.removeAll(members);
        new Family(family, found).find(members.stream().map(Device::pci).toList());
      }
    }
  }

  /** Beside GPUs, a card that no program here can use is of no concern. */
  void findUnknown() {
    for (Device device : devices) {
      if (!device.computes() && !device.isTpu()) {
        continue;
      }
      String pci = device.pci();
      if (found.isEmpty()
          || device.isTpu()
          || (found.bus().driverOf(pci).isPresent() && !found.isPassedThrough(pci))) {
        found.unaudited(
            pci, (device.isTpu() ? "TPU " : "accelerator ") + device.ids().replace("0x", ""));
      } else {
        found.withheld(pci, "an accelerator that no driver offers to programs here");
      }
    }
  }
}
