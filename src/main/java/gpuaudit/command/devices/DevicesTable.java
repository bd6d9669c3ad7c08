package gpuaudit.command.devices;

import gpuaudit.model.evidence.DeviceNode;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.Inventory;
import gpuaudit.model.evidence.SchedulerFacts;
import gpuaudit.output.Page;
import gpuaudit.output.Safe;
import gpuaudit.output.Style;
import gpuaudit.text.Lists;
import gpuaudit.text.Words;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The terminal output of {@code devices}: a line for each card, MIG instance and partition. */
public final class DevicesTable {
  private static final String GAP = "  ";
  private static final String CAPABILITY = "/dev/nvidia-caps/nvidia-cap";
  private static final int UUID = 3;

  private final Inventory inventory;
  private final List<SchedulerFacts> schedulers;
  private final List<List<String>> rows = new ArrayList<>();

  /** What the marks that were used mean. */
  private final Set<String> legend = new LinkedHashSet<>();

  private DevicesTable(Inventory inventory, List<SchedulerFacts> schedulers) {
    this.inventory = inventory;
    this.schedulers = schedulers;
  }

  public static String render(Inventory inventory, List<SchedulerFacts> schedulers, Style style) {
    Page page = new Page().wrapped("", DevicesText.headline(inventory));
    Map<String, List<List<Gpu>>> models =
        Lists.grouped(inventory.cards(), units -> units.get(0).model());
    models.forEach(
        (model, cards) ->
            page.wrapped(
                "",
                models.size() == 1
                    ? model
                    : model
                        + ": "
                        + Words.plural(cards.size(), "GPU")
                        + " "
                        + Words.list(cards.stream().map(units -> units.get(0).index()).toList())));
    if (!inventory.gpus().isEmpty()) {
      new DevicesTable(inventory, schedulers).print(page.blank(), style);
    }
    if (!inventory.unavailable().isEmpty() || !inventory.unaudited().isEmpty()) {
      page.blank();
    }
    inventory.unavailable().forEach(card -> DevicesText.unavailable(page, card, style));
    inventory.unaudited().forEach(card -> DevicesText.unaudited(page, card, style));
    return page.toString();
  }

  private void print(Page page, Style style) {
    add(
        Stream.of("GPU", inventory.migCount() > 0 ? "PCI, PROFILE" : "PCI", "NODE", "UUID"),
        schedulers.stream().map(scheduler -> scheduler.name().toUpperCase(Locale.ROOT)));
    inventory.cards().forEach(this::addCard);
    if (lines().stream().anyMatch(line -> line.length() > Page.WIDTH)) {
      // The first eight digits name a GPU in every command.
      rows.forEach(row -> row.set(UUID, row.get(UUID).replaceFirst("^(\\w+-\\w{8}).+", "$1")));
      legend.add("UUIDs are cut short; --long has every name in full.");
    }
    List<String> lines = lines();
    page.line(style.bold(lines.get(0)));
    lines.stream().skip(1).forEach(page::line);
    if (!legend.isEmpty()) {
      page.blank().wrapped("", String.join(" ", legend));
    }
  }

  private void addCard(List<Gpu> units) {
    Gpu card = units.get(0);
    add(
        Stream.of(
            String.valueOf(card.index()),
            card.pci(),
            card.partition() == null ? node(card.cardNode()) : "",
            Objects.requireNonNullElse(card.uuid(), "unknown")),
        card.part() == null ? indices(card) : Stream.of());
    for (Gpu unit : card.part() == null ? List.<Gpu>of() : units) {
      Gpu.Mig mig = unit.mig();
      add(
          mig == null
              ? Stream.of(unit.label(), "", node(unit.ownNode()), "")
              : Stream.of(
                  unit.label(),
                  Objects.requireNonNullElse(mig.profile(), "unknown"),
                  "nvidia-cap"
                      + unit.nodes().stream()
                          .skip(1)
                          .map(path -> node(path).replace(CAPABILITY, ""))
                          .collect(Collectors.joining(",")),
                  Objects.requireNonNullElse(mig.uuid(), "unknown")),
          indices(unit));
      if (mig != null && mig.uuid() == null) {
        legend.add("Only nvidia-smi knows an instance's profile and UUID.");
      }
    }
  }

  private String node(String path) {
    boolean missing = inventory.node(path).filter(DeviceNode::missing).isPresent();
    if (missing) {
      legend.add("* is a node that is missing, or has an old major.");
    }
    return missing ? path + "*" : path;
  }

  private Stream<String> indices(Gpu gpu) {
    return schedulers.stream().map(scheduler -> index(scheduler, gpu));
  }

  private String index(SchedulerFacts scheduler, Gpu gpu) {
    String index = scheduler.indices().get(gpu.id());
    if (index == null) {
      legend.add("- is not managed by that scheduler.");
    }
    if (scheduler.inferred()) {
      legend.add("? is inferred.");
    }
    return Objects.requireNonNullElse(index, "-") + (scheduler.inferred() ? "?" : "");
  }

  private void add(Stream<String> names, Stream<String> indices) {
    rows.add(
        Stream.concat(names, indices)
            .map(Safe::text)
            .collect(Collectors.toCollection(ArrayList::new)));
  }

  private List<String> lines() {
    int[] widths = new int[rows.get(0).size()];
    for (List<String> row : rows) {
      for (int i = 0; i < row.size(); i++) {
        widths[i] = Math.max(widths[i], row.get(i).length());
      }
    }
    return rows.stream()
        .map(
            row ->
                IntStream.range(0, row.size())
                    .mapToObj(i -> Page.pad(row.get(i), widths[i]))
                    .collect(Collectors.joining(GAP))
                    .stripTrailing())
        .toList();
  }
}
