package gpuaudit.node.gpu;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.host.Deadline;
import gpuaudit.host.TestHost;
import gpuaudit.model.evidence.DeviceFamily;
import gpuaudit.model.evidence.DeviceNode;
import gpuaudit.model.evidence.Inventory;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Each node has two NVIDIA cards too. */
class FamiliesTest {
  private static final String BUS = "/sys/bus/pci/devices/";

  @TempDir Path root;
  private TestHost node;

  @BeforeEach
  void stage() {
    node = new TestHost(root).device("/dev/nvidia0", 195, 0).device("/dev/nvidia1", 195, 1);
  }

  private void card(String pci, String vendor, String device, String kind, String driver) {
    node.file(BUS + pci + "/vendor", vendor + "\n")
        .file(BUS + pci + "/device", device + "\n")
        .file(BUS + pci + "/class", kind + "\n");
    if (driver != null) {
      node.link(BUS + pci + "/driver", "../../drivers/" + driver);
    }
  }

  private void ascend(String pci, int firstChip) {
    card(pci, "0x19e5", "0xd802", "0x120000", "devdrv_device_driver");
    node.file(BUS + pci + "/dev_id", firstChip + "\n");
  }

  private Inventory inventory() throws IOException {
    return Gpus.inventory(node.host(), Deadline.in(Duration.ofMinutes(1)));
  }

  private List<String> chips() throws IOException {
    return inventory().gpus().stream()
        .filter(gpu -> !gpu.isNvidia())
        .map(gpu -> gpu.id() + " " + gpu.ownNode())
        .toList();
  }

  @Test
  void ascendsDriverSaysWhichChipsAreOnWhichCard() throws IOException {
    ascend("0000:c1:00.0", 0);
    ascend("0000:81:00.0", 2);
    for (int chip = 0; chip < 3; chip++) {
      node.device("/dev/davinci" + chip, 236, chip);
    }
    node.device("/dev/davinci_manager", 237, 0)
        .file("/proc/devices", "236 devdrv-cdev\n237 davinci_manager\n");

    assertThat(chips())
        .containsExactly(
            "0000:81:00.0 /dev/davinci2",
            "0000:c1:00.0/p0 /dev/davinci0",
            "0000:c1:00.0/p1 /dev/davinci1");
    Inventory inventory = inventory();
    assertThat(inventory.named("Ascend910-2"))
        .singleElement()
        .satisfies(gpu -> assertThat(gpu.pci()).isEqualTo("0000:81:00.0"))
        .satisfies(gpu -> assertThat(gpu.sharedNodes()).containsExactly("/dev/davinci_manager"));
    assertThat(inventory.nodes())
        .filteredOn(each -> each.path().matches(DeviceFamily.allNodes()))
        .hasSize(4)
        .noneMatch(DeviceNode::safeToOpen);
  }

  @Test
  void aTenstorrentChipIsUnderItsCardEvenIfItsNodeIsMissing() throws IOException {
    for (String pci : List.of("0000:50:00.0", "0000:51:00.0")) {
      card(pci, "0x1e52", "0x401e", "0x120000", "tenstorrent");
    }
    String chips = "/sys/class/tenstorrent/tenstorrent!";
    node.link(chips + "0/device", "../../../bus/pci/devices/0000:51:00.0")
        .link(chips + "1/device", "../../../bus/pci/devices/0000:50:00.0")
        .file(chips + "1/dev", "240:1\n")
        .device("/dev/tenstorrent/0", 240, 0);

    assertThat(chips())
        .containsExactly("0000:50:00.0 /dev/tenstorrent/1", "0000:51:00.0 /dev/tenstorrent/0");
    assertThat(inventory().node("/dev/tenstorrent/1").orElseThrow().missing()).isTrue();
  }

  @Test
  void neuronsAddressesGoByBusOrderAndACardWithNoNodeIsBroken() throws IOException {
    for (String pci : List.of("0000:50:00.0", "0000:51:00.0", "0000:52:00.0")) {
      card(pci, "0x1d0f", "0x7164", "0x088000", "neuron-driver");
    }
    card("0000:4f:00.0", "0x1d0f", "0x7164", "0x088000", "vfio-pci");
    node.device("/dev/neuron10", 243, 10).device("/dev/neuron9", 243, 9);

    assertThat(chips()).containsExactly("0000:50:00.0 /dev/neuron9", "0000:51:00.0 /dev/neuron10");
    assertThat(inventory().named("/dev/neuron9").get(0).model()).contains("by bus order");
    assertThat(inventory().unavailable())
        .map(card -> card.pci() + " " + card.deliberate())
        .containsExactly("0000:4f:00.0 true", "0000:52:00.0 false");
  }

  @ParameterizedTest(name = "{0}")
  @CsvSource({
    "Huawei's iBMC, 0x19e5, 0x1711, 0x030000, hibmc-drm, nothing",
    "Huawei's network card, 0x19e5, 0x1822, 0x020000, hinic, nothing",
    "Kunpeng's ZIP engine, 0x19e5, 0xa250, 0x120000, hisi_zip, nothing",
    "Amazon's ENA, 0x1d0f, 0xec20, 0x020000, ena, nothing",
    "Amazon's NVMe, 0x1d0f, 0x8061, 0x010802, nvme, nothing",
    "Amazon's VGA, 0x1d0f, 0x1111, 0x030000, , nothing",
    "Google's network card, 0x1ae0, 0x0042, 0x020000, gve, nothing",
    "Intel's NPU, 0x8086, 0x7d1d, 0x120000, , nothing",
    "Intel's QuickAssist, 0x8086, 0x4940, 0x0b4000, 4xxx, nothing",
    "an accelerator with no driver, 0x10ee, 0x5005, 0x120000, , withheld",
    "one for a virtual machine, 0x10ee, 0x5005, 0x120000, vfio-pci, withheld",
    "one that programs can use, 0x10ee, 0x5005, 0x120000, xocl, unaudited",
    "Hygon's DCU, 0x1d94, 0x6211, 0x0b4000, hydcu, unaudited",
    "a TPU, 0x1ae0, 0x0063, 0xff0000, vfio-pci, unaudited"
  })
  void besideGpus(
      String what, String vendor, String id, String kind, String driver, String expected)
      throws IOException {
    card("0000:50:00.0", vendor, id, kind, driver);
    Inventory inventory = inventory();

    assertThat(inventory.gpus()).hasSize(2);
    assertThat(inventory.unaudited()).hasSize(expected.equals("unaudited") ? 1 : 0);
    assertThat(inventory.unavailable())
        .hasSize(expected.equals("withheld") ? 1 : 0)
        .allMatch(Inventory.Unavailable::deliberate);
    assertThat(inventory.ignoring("0000:50:00.0", "ignored").unaudited()).isEmpty();
  }
}
