package gpuaudit.collect.gpu;

import gpuaudit.evidence.DeviceNode;
import gpuaudit.host.Excerpt;
import gpuaudit.host.Host;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Finds AMD GPUs and their partitions. /dev/kfd is shared, and admits a job by the render node. */
final class Amd {
  private static final Path TOPOLOGY = Path.of("/sys/class/kfd/kfd/topology/nodes");

  /** A compute node of the KFD topology. Partitions of a card differ in the location's low bits. */
  private record Compute(long domain, long location, String renderNode) {}

  private final Gpus found;
  private final Host host;

  Amd(Gpus found) {
    this.found = found;
    this.host = found.host();
  }

  void find() throws IOException {
    List<DrmCard> cards = new ArrayList<>();
    for (String pci : found.bus().devices("0x1002", "0x03", "0x12")) {
      String driver = found.bus().driverOf(pci).orElse("");
      Optional<DrmCard> card =
          driver.equals("radeon") ? Optional.empty() : DrmCard.at(pci, "AMD", found);
      // A plain VGA chip that amdgpu does not drive is the console's.
      boolean console =
          found.bus().attribute(pci, "class").orElse("").startsWith("0x0300")
              && driver.matches("|radeon");
      if (card.isPresent()) {
        cards.add(card.get());
      } else if (!console) {
        found.unknownToDriver(pci);
      }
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
    for (DrmCard card : cards) {
      List<Compute> partitions = partitions(card, cards, topology);
      if (partitions.size() > 1) {
        found.add(
            partitions.stream()
                .map(part -> card.unit(part.renderNode(), (int) part.location() & 7, shared, found))
                .toList());
      } else if (found
          .bus()
          .attribute(card.pci(), "current_compute_partition")
          .orElse("SPX")
          .matches("[DTQC]PX")) {
        // The topology hides what the reader's own cgroup denies.
        found.broken(
            card.pci(), "it is partitioned, but " + TOPOLOGY + " does not show the partitions");
      } else {
        found.add(List.of(card.unit(card.renderNode(), null, shared, found)));
      }
    }
  }

  /** Only the topology tells these: spare partitions have render nodes too, and no PCI parent. */
  private static List<Compute> partitions(
      DrmCard card, List<DrmCard> cards, List<Compute> topology) {
    Predicate<Compute> anotherCard =
        node ->
            cards.stream()
                .anyMatch(
                    other -> !other.equals(card) && other.renderNode().equals(node.renderNode()));
    return topology.stream()
        .filter(first -> first.renderNode().equals(card.renderNode()))
        .limit(1)
        .flatMap(
            first ->
                topology.stream()
                    .filter(
                        node ->
                            node.domain() == first.domain()
                                && node.location() >> 3 == first.location() >> 3))
        .filter(anotherCard.negate())
        .sorted(Comparator.comparing(Compute::location))
        .toList();
  }

  private List<Compute> topology() throws IOException {
    List<Compute> nodes = new ArrayList<>();
    for (Path dir : host.list(TOPOLOGY)) {
      Map<String, Long> properties = new HashMap<>();
      Pattern.compile("(?m)^(\\w+) (\\d{1,18})$")
          .matcher(host.value(dir.resolve("properties")).orElse(""))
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
