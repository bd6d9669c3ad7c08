package gpuaudit.node.gpu;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.host.Deadline;
import gpuaudit.host.TestHost;
import gpuaudit.model.evidence.DeviceNode;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.Inventory;
import gpuaudit.model.settings.Settings;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** Each node has two NVIDIA cards, at 0000:10:00.0 and 0000:11:00.0, and one more device. */
class GpusTest {
  private static final String PCI = "0000:50:00.0";
  private static final String DEVICE = "/sys/bus/pci/devices/" + PCI;
  private static final String MIG = "/proc/driver/nvidia/capabilities/gpu1/mig/gi3";

  @TempDir Path root;

  private static TestHost onBus(TestHost node, String vendor, String kind, String driver) {
    return node.file(DEVICE + "/vendor", vendor + "\n")
        .file(DEVICE + "/class", kind + "\n")
        .link(DEVICE + "/driver", "../../drivers/" + driver);
  }

  private static TestHost amd(TestHost node, String kind, String device) {
    return onBus(node, "0x1002", kind, "amdgpu")
        .file(DEVICE + "/device", device + "\n")
        .file(DEVICE + "/boot_vga", "1\n")
        .file(DEVICE + "/drm/renderD128/dev", "");
  }

  private static TestHost unlisted(TestHost node, String driver) {
    return onBus(node, "0x10de", "0x030200", driver);
  }

  private static Arguments row(String name, UnaryOperator<TestHost> stage, String expected) {
    return Arguments.of(Named.of(name, stage), expected);
  }

  static Stream<Arguments> devices() {
    return Stream.of(
        row(
            "Ryzen's graphics",
            node -> amd(node, "0x030000", "0x164e"),
            "withheld: the processor's integrated graphics"),
        row(
            "a later processor's graphics",
            node ->
                amd(node, "0x038000", "0x1fff").file(DEVICE + "/hwmon/hwmon3/in1_label", "vddnb\n"),
            "withheld: the processor's integrated graphics"),
        row("MI300A", node -> amd(node, "0x120000", "0x74a0"), "audited"),
        row(
            "a Radeon card that the machine booted on",
            node -> amd(node, "0x030000", "0x744c"),
            "audited"),
        row(
            "a virtual function",
            node -> unlisted(node, "nvidia").link(DEVICE + "/physfn", "../0000:10:00.0"),
            "withheld: an SR-IOV virtual function"),
        row(
            "a virtual function that has a render node",
            node -> amd(node, "0x120000", "0x74b5").link(DEVICE + "/physfn", "../0000:10:00.0"),
            "audited"),
        row(
            "a card that our container was not given",
            node -> unlisted(node, "nvidia"),
            "withheld: hidden from this container"),
        row(
            "the same, but its node is here",
            node -> unlisted(node, "nvidia").device("/dev/nvidia2", 195, 2),
            "broken: it is on the bus"),
        row(
            "a card under another driver",
            node -> unlisted(node, "nouveau"),
            "broken: it is on the bus"),
        row(
            "a card for a virtual machine",
            node -> unlisted(node, "vfio-pci"),
            "withheld: bound to vfio-pci"),
        row(
            "Gaudi under Intel's own driver",
            node ->
                onBus(node, "0x1da3", "0x120000", "habanalabs")
                    .file("/sys/devices/virtual/accel/accel0/device/pci_addr", PCI + "\n")
                    .link("/sys/class/accel/accel0", "../../devices/virtual/accel/accel0"),
            "audited"),
        row(
            "the same with no class link",
            node ->
                onBus(node, "0x1da3", "0x120000", "habanalabs")
                    .file("/sys/devices/virtual/accel/accel0/device/pci_addr", PCI + "\n"),
            "audited"),
        row(
            "Gaudi that its driver does not show",
            node -> onBus(node, "0x1da3", "0x120000", "habanalabs"),
            "broken: it is on the bus"));
  }

  private TestHost node() {
    return new TestHost(root).device("/dev/nvidia0", 195, 0).device("/dev/nvidia1", 195, 1);
  }

  private static Inventory inventory(TestHost node) throws IOException {
    return Gpus.inventory(node.host(), Deadline.in(Duration.ofMinutes(1)));
  }

  private static String fate(Inventory inventory, String pci) {
    return Stream.concat(
            inventory.named(pci).stream().map(gpu -> "audited"),
            inventory.unavailable().stream()
                .filter(card -> card.pci().equals(pci))
                .map(card -> (card.deliberate() ? "withheld: " : "broken: ") + card.reason()))
        .collect(Collectors.joining());
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("devices")
  void eachDeviceIsAuditedWithheldOrBroken(UnaryOperator<TestHost> stage, String expected)
      throws IOException {
    assertThat(fate(inventory(stage.apply(node())), PCI)).startsWith(expected);
  }

  @Test
  void integratedGraphicsAreAuditedWhenTheyAreAllThereIs() throws IOException {
    TestHost node = amd(node(), "0x030000", "0x164e");
    Files.move(root.resolve("proc/driver/nvidia"), root.resolve("gone"));
    assertThat(fate(inventory(node), PCI)).isEqualTo("audited");
  }

  @Test
  void aGpuInstanceWithoutAComputeInstanceHasNothingToUse() throws IOException {
    TestHost node =
        node()
            .file("/proc/devices", "Character devices:\n508 nvidia-caps\n")
            .file(MIG + "/access", "DeviceFileMinor: 165\n");
    assertThat(fate(inventory(node), "0000:11:00.0")).startsWith("withheld: in MIG mode");
    assertThat(inventory(node.file(MIG + "/ci0/access", "DeviceFileMinor: 166\n")).gpus())
        .map(Gpu::label)
        .containsExactly("0", "1/3/0");
  }

  @Test
  void aCardThatCannotBeReadLeavesTheOthersTheirNumbers() throws IOException {
    TestHost node = node();
    Files.delete(root.resolve("proc/driver/nvidia/gpus/0000:10:00.0/information"));
    assertThat(inventory(node).gpus()).map(Gpu::label).containsExactly("1");
  }

  @Test
  void aNodeThatOnlyTheDriversContainerHasCanStillBeHandedOut() throws IOException {
    Inventory inventory =
        inventory(
            new TestHost(root)
                .file("/proc/driver/nvidia/params", "ModifyDeviceFiles: 0\n")
                .device("/run/nvidia/driver/dev/nvidia0", 195, 0));
    assertThat(inventory.nodes()).map(DeviceNode::cannotBeMade).containsExactly(false, true);
  }

  @Test
  void eachAmdPartitionHasItsOwnCardNodeAndASleepingGpuIsNotOpened() throws IOException {
    TestHost node =
        amd(node(), "0x120000", "0x74a1")
            .file("/proc/devices", "Character devices:\n226 drm\n")
            .file(DEVICE + "/drm/card1/dev", "")
            .file("/sys/class/drm/renderD129/device/drm/card2/dev", "");
    for (int part = 0; part < 2; part++) {
      node.device("/dev/dri/card" + (part + 1), 226, part + 1)
          .device("/dev/dri/renderD" + (128 + part), 226, 128 + part)
          .file(
              "/sys/class/kfd/kfd/topology/nodes/" + part + "/properties",
              "simd_count 152\nlocation_id %d\ndrm_render_minor %d\n"
                  .formatted(0x5000 + part, 128 + part));
    }
    assertThat(inventory(node).named(PCI))
        .map(Gpu::drmCard)
        .containsExactly("/dev/dri/card1", "/dev/dri/card2");
    assertThat(inventory(node).nodes())
        .filteredOn(DeviceNode::safeToOpen)
        .map(DeviceNode::path)
        .containsExactly("/dev/dri/renderD128", "/dev/dri/renderD129");
    assertThat(inventory(node.file(DEVICE + "/power/runtime_status", "suspended\n")).nodes())
        .noneMatch(DeviceNode::safeToOpen);
  }

  @Test
  void anIgnoredCardTakesItsNodesWithIt() throws IOException {
    Settings settings =
        new Settings(
            null,
            Settings.Exempt.NONE,
            Map.of(),
            List.of(),
            List.of("0000:10:00.0", PCI, "0000:99:00.0"),
            null);
    Inventory left = settings.audited(inventory(unlisted(node(), "nouveau")));
    assertThat(left.nodes()).map(DeviceNode::path).containsExactly("/dev/nvidia1");
    assertThat(left.unavailable()).hasSize(2).allMatch(Inventory.Unavailable::deliberate);
    assertThat(left.allWithheld()).isFalse();
    assertThat(left.ignoring("0000:11:00.0", "too").allWithheld()).isTrue();
  }
}
