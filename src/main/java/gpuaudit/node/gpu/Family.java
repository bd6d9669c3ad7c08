package gpuaudit.node.gpu;

import gpuaudit.host.Excerpt;
import gpuaudit.host.Host;
import gpuaudit.host.Stat;
import gpuaudit.model.evidence.DeviceFamily;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.GpuId;
import gpuaudit.text.Words;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Finds the chips of one {@link DeviceFamily}, and the card that each is on. */
final class Family {
  static final List<String> DRIVER_FILES =
      DeviceFamily.ALL.stream()
          .flatMap(family -> Stream.ofNullable(family.minorFile()))
          .map(name -> PciBus.file("*", name).toString())
          .toList();

  /** {@code parent} is the card that sysfs puts it under. */
  private record Chip(String node, int major, int minor, @Nullable String parent) {}

  private final DeviceFamily family;
  private final Gpus found;
  private final Host host;

  Family(DeviceFamily family, Gpus found) {
    this.family = family;
    this.found = found;
    host = found.host();
  }

  /** {@code onBus} are the family's PCI devices, in bus order. */
  void find(List<String> onBus) throws IOException {
    List<Chip> chips = chips();
    List<String> cards = onBus.stream().filter(pci -> !found.isPassedThrough(pci)).toList();
    Map<Chip, String> stated = stated(chips, cards);
    Map<String, List<Chip>> byCard = cards.isEmpty() ? Map.of() : paired(chips, cards, stated);
    List<String> shared =
        byCard.isEmpty()
            ? List.of()
            : family.sharedNodes().stream().filter(found.nodes()::addSharedUnopened).toList();
    for (String pci : onBus) {
      List<Chip> own = byCard.get(pci);
      if (own == null) {
        found.unknownToDriver(pci);
      } else {
        add(pci, own, cards.size() == 1 || stated.containsValue(pci), shared);
      }
    }
  }

  /** By number. The kernel's list counts too, since a missing node is no isolation. */
  private List<Chip> chips() throws IOException {
    Map<Integer, Chip> chips = new TreeMap<>();
    Map<Integer, Path> entries = new HashMap<>();
    for (Path entry : host.list(Path.of("/sys/class", family.kernelClass()))) {
      // Sysfs writes a slash in a name as "!".
      numberOf("/dev/" + Sysfs.name(entry).replace('!', '/'))
          .ifPresent(number -> entries.put(number, entry));
    }
    for (Path node : host.list(Path.of(family.node().replaceFirst("/[^/]*$", "")))) {
      Integer number = numberOf(node.toString()).orElse(null);
      Stat stat = number == null ? null : host.stat(node).orElse(null);
      if (stat != null && stat.isCharacterDevice()) {
        String parent = parentOf(entries.remove(number));
        chips.put(number, new Chip(node.toString(), stat.major(), stat.minor(), parent));
      }
    }
    for (Map.Entry<Integer, Path> entry : entries.entrySet()) {
      Path file = entry.getValue().resolve("dev");
      String text = host.text(file, Excerpt.WHOLE).strip();
      if (!text.matches("\\d{1,4}:\\d{1,7}")) {
        throw new IOException(file + " does not give the device's numbers");
      }
      List<Integer> numbers = Words.split(text, ':').stream().map(Integer::valueOf).toList();
      chips.put(
          entry.getKey(),
          new Chip(
              family.node() + entry.getKey(),
              numbers.get(0),
              numbers.get(1),
              parentOf(entry.getValue())));
    }
    return List.copyOf(chips.values());
  }

  private Optional<Integer> numberOf(String node) {
    return node.matches(family.node() + "\\d{1,6}")
        ? Optional.of(Integer.valueOf(node.substring(family.node().length())))
        : Optional.empty();
  }

  private @Nullable String parentOf(@Nullable Path entry) {
    return entry == null
        ? null
        : host.realPath(entry.resolve("device")).map(Sysfs::name).orElse(null);
  }

  /** The card of each chip for which the driver says that. */
  private Map<Chip, String> stated(List<Chip> chips, List<String> cards) {
    Map<String, String> byMinor = new HashMap<>();
    String attribute = family.minorFile();
    if (attribute != null) {
      cards.forEach(
          pci ->
              found
                  .files()
                  .label(PciBus.file(pci, attribute), Excerpt.WHOLE)
                  .ifPresent(minor -> byMinor.put(minor, pci)));
    }
    Map<Chip, String> stated = new HashMap<>();
    for (Chip chip : chips) {
      String pci = chip.parent() != null ? chip.parent() : byMinor.get("" + chip.minor());
      if (pci != null && cards.contains(pci)) {
        stated.put(chip, pci);
      }
    }
    return stated;
  }

  /**
   * The other chips go to the other cards in order. With no card left, a chip is a further one on
   * the card of the chip before it. Verdicts rest on the nodes, so this only decides names.
   */
  private static Map<String, List<Chip>> paired(
      List<Chip> chips, List<String> cards, Map<Chip, String> stated) {
    List<String> free = cards.stream().filter(pci -> !stated.containsValue(pci)).toList();
    int shares = Math.max(chips.size() - stated.size(), free.size());
    Map<String, List<Chip>> byCard = new HashMap<>();
    String card = cards.get(0);
    int dealt = 0;
    for (Chip chip : chips) {
      if (stated.containsKey(chip)) {
        card = stated.get(chip);
      } else if (!free.isEmpty()) {
        card = free.get(dealt++ * free.size() / shares);
      }
      byCard.computeIfAbsent(card, first -> new ArrayList<>()).add(chip);
    }
    return byCard;
  }

  private void add(String pci, List<Chip> chips, boolean certain, List<String> shared) {
    int index = found.nextIndex();
    found.driver(family.title());
    for (Chip chip : chips) {
      Integer part = chips.size() == 1 ? null : chips.indexOf(chip);
      found.nodes().addOfKernel(chip.node(), chip.major(), chip.minor());
      found.nodes().leaveClosed(chip.node());
      found.add(
          new Gpu(
              part == null ? GpuId.ofCard(pci) : GpuId.ofPartition(pci, part),
              pci,
              index,
              family.title(),
              family.title() + " accelerator" + (certain ? "" : " (address by bus order)"),
              null,
              chip.minor(),
              null,
              part,
              List.of(chip.node()),
              shared,
              List.of()));
    }
  }
}
