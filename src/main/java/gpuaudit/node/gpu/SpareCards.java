package gpuaudit.node.gpu;

import gpuaudit.host.Host;
import gpuaudit.model.evidence.DeviceNode;
import gpuaudit.model.evidence.Gpu;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Set;
import java.util.TreeMap;

/**
 * The DRM devices that amdgpu keeps ready for an MI300's partitions. While one is not in use its
 * render node is refused, but its card node leads to the whole GPU.
 *
 * @param byRenderMinor the card node of each such device
 */
record SpareCards(NavigableMap<Integer, String> byRenderMinor) {
  private static final Path PLATFORM = Path.of("/sys/devices/platform");
  private static final int PER_GPU = 7;

  static SpareCards find(Host host) throws IOException {
    NavigableMap<Integer, String> cards = new TreeMap<>();
    // Only a card that can be partitioned has any.
    Path module = Path.of("/sys/module/amdxcp");
    if (Host.ifKnown(() -> host.stat(module).or(() -> host.stat(PLATFORM.resolve("amdgpu_xcp_0"))))
        .isEmpty()) {
      return new SpareCards(cards);
    }
    for (Path device : host.list(PLATFORM)) {
      if (Sysfs.name(device).startsWith("amdgpu_xcp")) {
        List<String> nodes = DrmCard.nodesIn(host, device.resolve("drm"));
        String card = DrmCard.cardAmong(nodes);
        for (String node : nodes) {
          if (card != null && node.startsWith(DrmCard.RENDER)) {
            cards.put(Integer.valueOf(node.substring(DrmCard.RENDER.length())), card);
          }
        }
      }
    }
    return new SpareCards(cards);
  }

  /**
   * Gives each spare to its GPU. Nothing in sysfs names that, but the driver makes a GPU's spares
   * right after its own device. One whose owner can't be told is a side door of every GPU.
   */
  List<Gpu> attach(List<Gpu> units, DeviceNodes nodes) {
    Set<String> unowned = new LinkedHashSet<>(byRenderMinor.values());
    units.forEach(unit -> unit.drmCards().forEach(unowned::remove));
    Map<Gpu, List<String>> owned = new HashMap<>();
    for (Gpu unit : units) {
      List<String> cards = new ArrayList<>();
      for (int next = unit.minor() + 1;
          unit.partition() == null
              && next <= unit.minor() + PER_GPU
              && byRenderMinor.containsKey(next);
          next++) {
        cards.add(byRenderMinor.get(next));
      }
      owned.put(
          unit,
          cards.stream()
              .filter(card -> unowned.remove(card) && nodes.add(card, DeviceNode.Role.CARD, null))
              .toList());
    }
    List<String> spareNodes =
        unowned.stream().filter(card -> nodes.add(card, DeviceNode.Role.SIDE_DOOR, null)).toList();
    return units.stream()
        .map(unit -> unit.withSpares(owned.getOrDefault(unit, List.of()), spareNodes))
        .toList();
  }
}
