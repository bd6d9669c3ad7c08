package gpuaudit.command.devices;

import gpuaudit.model.evidence.DeviceNode;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.Inventory;
import gpuaudit.model.evidence.SchedulerFacts;
import gpuaudit.output.Page;
import gpuaudit.output.Safe;
import gpuaudit.output.Style;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Collectors;

/** The terminal output of {@code devices --long}. */
public final class DevicesText {
  private DevicesText() {}

  public static String render(Inventory inventory, List<SchedulerFacts> schedulers, Style style) {
    Page page = new Page().wrapped("", headline(inventory));
    String card = "";
    for (Gpu gpu : inventory.gpus()) {
      Gpu.Mig mig = gpu.mig();
      if (!gpu.pci().equals(card)) {
        card = gpu.pci();
        page.blank()
            .wrapped(style.bold("GPU " + gpu.index()) + "  ", 7, gpu.pci() + "  " + gpu.model());
        page.wrapped("  uuid   ", Objects.requireNonNullElse(gpu.uuid(), "unknown"));
        page.wrapped("  minor  ", String.valueOf(gpu.minor()));
        List<String> own =
            new ArrayList<>(gpu.part() == null ? gpu.allNodes() : List.of(gpu.cardNode()));
        own.addAll(gpu.sideDoors());
        page.wrapped("  nodes  ", nodes(inventory, own));
      }
      if (mig != null) {
        page.line("  " + style.bold("MIG " + gpu.label()) + "  " + Safe.text(gpu.id().toString()));
        page.wrapped(
            "    uuid   ", Objects.requireNonNullElse(mig.uuid(), "unknown without nvidia-smi"));
        Optional.ofNullable(mig.profile())
            .ifPresent(profile -> page.wrapped("    type   ", profile));
        gpu.nodes().stream()
            .skip(1)
            .forEach(node -> page.wrapped("    node   ", nodes(inventory, List.of(node))));
      }
      if (gpu.partition() != null) {
        page.wrapped(
            "  " + style.bold("Partition " + gpu.label()) + "  ",
            18,
            gpu.id() + "  " + nodes(inventory, gpu.allNodes()));
      }
      for (SchedulerFacts scheduler : schedulers) {
        String index = scheduler.indices().get(gpu.id());
        page.wrapped(
            (gpu.part() == null ? "  " : "    ") + Page.pad(scheduler.name(), 6) + " ",
            (index == null ? "not managed" : "index " + index)
                + (scheduler.inferred() ? " (inferred)" : ""));
      }
    }
    inventory.unavailable().forEach(gpu -> unavailable(page.blank(), gpu, style));
    inventory.unaudited().forEach(each -> unaudited(page.blank(), each, style));
    List<String> nodeWide =
        new ArrayList<>(inventory.nodes().stream().map(DeviceNode::path).toList());
    for (Gpu gpu : inventory.gpus()) {
      nodeWide.removeAll(gpu.allNodes());
      nodeWide.removeAll(gpu.sideDoors());
    }
    if (!nodeWide.isEmpty()) {
      page.blank().wrapped("Node-wide: ", nodes(inventory, nodeWide));
    }
    return page.toString();
  }

  static String headline(Inventory inventory) {
    return inventory.size() + (inventory.driver() == null ? "" : ", driver " + inventory.driver());
  }

  static void unavailable(Page page, Inventory.Unavailable card, Style style) {
    String label = card.deliberate() ? "Withheld" : "Unavailable";
    page.wrapped(style.bold(label) + "  ", label.length() + 2, card.pci() + ": " + card.reason());
  }

  static void unaudited(Page page, Inventory.Unaudited card, Style style) {
    String label = "Found, not audited";
    page.wrapped(style.bold(label) + "  ", label.length() + 2, card.pci() + ": " + card.kind());
  }

  private static String nodes(Inventory inventory, List<String> paths) {
    return paths.stream()
        .flatMap(path -> inventory.node(path).stream())
        .map(
            node ->
                node.path()
                    + " ("
                    + node.major()
                    + ":"
                    + node.minor()
                    + (node.missing() ? ", " + node.absence() + ")" : ")"))
        .collect(Collectors.joining(", "));
  }
}
