package gpuaudit.node.gpu;

import gpuaudit.host.DriverFiles;
import gpuaudit.host.Excerpt;
import gpuaudit.host.Host;
import gpuaudit.model.evidence.DeviceNode;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.text.Errors;
import gpuaudit.text.Words;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Finds AMD GPUs and their partitions. /dev/kfd is shared, and admits a job by the render node. */
final class Amd {
  private static final Path TOPOLOGY = Path.of("/sys/class/kfd/kfd/topology/nodes");

  static final List<String> DRIVER_FILES =
      List.of(
          TOPOLOGY + "/*/properties",
          "/sys/bus/pci/devices/*/product_name",
          "/sys/bus/pci/devices/*/unique_id",
          "/sys/bus/pci/devices/*/current_compute_partition");

  /** The graphics of Ryzen and EPYC 4000 processors. MI300A is no such thing: jobs are given it. */
  private static final List<String> INTEGRATED =
      Words.split(
          "1114 13c0 1506 150e 15bf 15c8 15d8 15dd 15e7 1636 1638 163f 164c 164d 164e 1681 1900"
              + " 1901",
          ' ');

  /** A compute node of the KFD topology. Partitions of a card differ in the location's low bits. */
  private record Compute(long domain, long location, String renderNode) {}

  private final Gpus found;
  private final Host host;

  Amd(Gpus found) {
    this.found = found;
    this.host = found.host();
  }

  void find() throws IOException {
    List<String> discrete = new ArrayList<>();
    for (String pci : found.bus().devices("0x1002", "0x03", "0x12")) {
      String driver = found.bus().driverOf(pci).orElse("");
      // A plain VGA chip that amdgpu does not drive is the console's.
      boolean console =
          found.bus().attribute(pci, "class").orElse("").startsWith("0x0300")
              && (driver.equals("radeon")
                  || (driver.isEmpty() && found.bus().drmNodesOf(pci).isEmpty()));
      if (console) {
        continue;
      }
      if (isIntegrated(pci)) {
        found.integrated(pci, "graphics", () -> add(List.of(pci)));
      } else {
        discrete.add(pci);
      }
    }
    add(discrete);
  }

  /** For processors newer than the list: amdgpu gives only those a sensor for the northbridge. */
  private boolean isIntegrated(String pci) throws IOException {
    return INTEGRATED.contains(found.bus().attribute(pci, "device").orElse("").replace("0x", ""))
        || host.list(PciBus.file(pci, "hwmon")).stream()
            .anyMatch(
                sensors ->
                    host.ifReadable(sensors.resolve("in1_label"), Excerpt.WHOLE)
                        .orElse("")
                        .equals("vddnb"));
  }

  private void add(List<String> addresses) throws IOException {
    List<DrmCard> cards = new ArrayList<>();
    for (String pci : addresses) {
      Optional<DrmCard> card =
          found.bus().driverOf(pci).orElse("").equals("radeon")
              ? Optional.empty()
              : DrmCard.at(pci, "AMD", found);
      card.ifPresentOrElse(cards::add, () -> found.unknownToDriver(pci));
    }
    if (cards.isEmpty()) {
      return;
    }
    found.driver(
        "amdgpu"
            + host.ifReadable(Path.of("/sys/module/amdgpu/version"), Excerpt.WHOLE)
                .map(version -> " " + version)
                .orElse(""));
    List<String> shared =
        Stream.of("/dev/kfd")
            .filter(node -> found.nodes().add(node, DeviceNode.Role.SHARED, null))
            .toList();
    List<Compute> topology = topology();
    List<Gpu> units = new ArrayList<>();
    for (DrmCard card : cards) {
      try {
        units.addAll(units(card, partitions(card, cards, topology), shared));
      } catch (IOException e) {
        found.broken(card.pci(), Errors.reason(e));
      }
    }
    SpareCards.find(host).attach(units, found.nodes()).forEach(found::add);
  }

  private List<Gpu> units(DrmCard card, List<Compute> partitions, List<String> shared)
      throws IOException {
    // A GPU that sleeps refuses these two.
    DriverFiles files = found.files();
    String model =
        files
            .label(PciBus.file(card.pci(), "product_name"), Excerpt.WHOLE)
            .filter(name -> !name.isEmpty())
            .orElse(null);
    String uuid =
        files
            .label(PciBus.file(card.pci(), "unique_id"), Excerpt.WHOLE)
            .map(id -> "GPU-" + id)
            .orElse(null);
    if (partitions.size() > 1) {
      List<Gpu> units = new ArrayList<>();
      for (Compute part : partitions) {
        units.add(
            card.through(part.renderNode(), found)
                .unit((int) part.location() & 7, model, uuid, shared, found));
      }
      return units;
    }
    // The topology hides what the reader's own cgroup denies.
    String mode = files.value(PciBus.file(card.pci(), "current_compute_partition")).orElse("SPX");
    if (mode.matches("[DTQC]PX")) {
      throw new IOException("it is partitioned, but " + TOPOLOGY + " does not show the partitions");
    }
    return List.of(card.unit(null, model, uuid, shared, found));
  }

  /** Only the topology tells these: spare partitions have render nodes too, and no PCI parent. */
  private static List<Compute> partitions(
      DrmCard card, List<DrmCard> cards, List<Compute> topology) {
    Compute first =
        topology.stream()
            .filter(node -> node.renderNode().equals(card.renderNode()))
            .findFirst()
            .orElse(null);
    if (first == null) {
      return List.of();
    }
    List<String> otherCards =
        cards.stream().filter(other -> !other.equals(card)).map(DrmCard::renderNode).toList();
    return topology.stream()
        .filter(
            node ->
                node.domain() == first.domain() && node.location() >> 3 == first.location() >> 3)
        .filter(node -> !otherCards.contains(node.renderNode()))
        .sorted(Comparator.comparing(Compute::location))
        .toList();
  }

  private List<Compute> topology() throws IOException {
    List<Compute> nodes = new ArrayList<>();
    for (Path dir : host.list(TOPOLOGY)) {
      Map<String, Long> properties = new HashMap<>();
      // The driver refuses a job the nodes of other jobs' GPUs.
      Path file = dir.resolve("properties");
      Optional<String> text =
          host.auditor().root()
              ? found.files().value(file)
              : found.files().label(file, Excerpt.WHOLE);
      Pattern.compile("(?m)^(\\w+) (\\d{1,18})$")
          .matcher(text.orElse(""))
          .results()
          .forEach(line -> properties.put(line.group(1), Long.valueOf(line.group(2))));
      if (properties.getOrDefault("simd_count", 0L) > 0
          && properties.getOrDefault("drm_render_minor", 0L) > 0) {
        nodes.add(
            new Compute(
                properties.getOrDefault("domain", 0L),
                properties.getOrDefault("location_id", 0L),
                "/dev/dri/renderD" + properties.get("drm_render_minor")));
      }
    }
    return nodes;
  }
}
