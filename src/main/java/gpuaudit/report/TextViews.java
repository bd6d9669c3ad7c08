package gpuaudit.report;

import gpuaudit.model.DeviceNode;
import gpuaudit.model.Difference;
import gpuaudit.model.Explanation;
import gpuaudit.model.Finding;
import gpuaudit.model.Gpu;
import gpuaudit.model.GpuUse;
import gpuaudit.model.Holder;
import gpuaudit.model.Inventory;
import gpuaudit.model.SchedulerFacts;
import gpuaudit.model.Words;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The terminal output of {@code devices}, {@code explain}, {@code diff} and {@code who}. */
public final class TextViews {
  private TextViews() {}

  public static String devices(Inventory inventory, List<SchedulerFacts> schedulers, Style style) {
    Page page =
        new Page()
            .wrapped(
                "",
                inventory.size()
                    + (inventory.driver() == null ? "" : ", driver " + inventory.driver()));
    String card = "";
    for (Gpu gpu : inventory.gpus()) {
      Gpu.Mig mig = gpu.mig();
      if (!gpu.pci().equals(card)) {
        card = gpu.pci();
        page.blank()
            .wrapped(style.bold("GPU " + gpu.index()) + "  ", 7, gpu.pci() + "  " + gpu.model());
        page.wrapped("  uuid   ", Objects.requireNonNullElse(gpu.uuid(), "unknown"));
        page.wrapped("  minor  ", String.valueOf(gpu.minor()));
        page.wrapped(
            "  nodes  ",
            nodes(
                inventory,
                Stream.concat(Stream.of(gpu.cardNode()), gpu.sideDoors().stream()).toList()));
      }
      if (mig != null) {
        page.line("  " + style.bold("MIG " + gpu.label()) + "  " + Safe.text(gpu.id()));
        page.wrapped(
            "    uuid   ", Objects.requireNonNullElse(mig.uuid(), "unknown without nvidia-smi"));
        gpu.nodes().stream()
            .skip(1)
            .forEach(node -> page.wrapped("    node   ", nodes(inventory, List.of(node))));
      }
      if (gpu.partition() != null) {
        page.wrapped(
            "  " + style.bold("Partition " + gpu.label()) + "  ",
            18,
            gpu.id() + "  " + nodes(inventory, gpu.nodes()));
      }
      for (SchedulerFacts scheduler : schedulers) {
        String index = scheduler.indices().get(gpu.id());
        page.wrapped(
            (gpu.part() == null ? "  " : "    ") + Page.pad(scheduler.name(), 6) + " ",
            (index == null ? "not managed" : "index " + index)
                + (scheduler.inferred() ? " (inferred)" : ""));
      }
    }
    inventory
        .unavailable()
        .forEach(
            gpu ->
                page.blank()
                    .wrapped(
                        style.bold("Unavailable") + "  ", 13, gpu.pci() + ": " + gpu.reason()));
    List<String> nodeWide =
        inventory.nodes().stream()
            .map(DeviceNode::path)
            .filter(
                path ->
                    inventory.gpus().stream()
                        .noneMatch(
                            gpu -> gpu.nodes().contains(path) || gpu.sideDoors().contains(path)))
            .toList();
    return (nodeWide.isEmpty()
            ? page
            : page.blank().wrapped("Node-wide: ", nodes(inventory, nodeWide)))
        .toString();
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
                    + (node.missing() ? ", not created yet)" : ")"))
        .collect(Collectors.joining(", "));
  }

  public static String explanation(Explanation explanation, Style style) {
    Page page = new Page().wrapped("", explanation.title());
    for (Explanation.Section section : explanation.sections()) {
      page.blank().line(style.bold(section.heading()));
      for (String line : section.lines()) {
        int indent = 2 + line.length() - line.stripLeading().length();
        page.wrapped(" ".repeat(indent), indent + 2, line.stripLeading());
      }
    }
    return page.toString();
  }

  public static String difference(Difference difference, Style style) {
    Page page =
        new Page()
            .wrapped(
                style.paint(difference.status(), difference.status().name()) + ": ",
                difference.status().name().length() + 2,
                difference.summary());
    for (Map.Entry<String, List<Difference.Item>> part :
        List.of(
            Map.entry("NEW", difference.added()),
            Map.entry("FIXED", difference.fixed()),
            Map.entry("UNCHANGED", difference.unchanged()))) {
      for (Difference.Item item : part.getValue()) {
        page.blank()
            .wrapped(
                style.bold(part.getKey()) + " ",
                part.getKey().length() + 1,
                item.rule()
                    + " ("
                    + item.cause()
                    + ")"
                    + (item.gpus().isEmpty() ? "" : " on " + Words.some(item.gpus(), 8)));
        page.wrapped("  ", item.message());
        if (part.getKey().equals("NEW")) {
          page.wrapped("  Fix: ", item.fix());
        }
      }
    }
    if (!difference.changes().isEmpty()) {
      page.blank().line(style.bold("Changes"));
      UnaryOperator<String> shown = value -> value.isEmpty() ? "(none)" : value;
      difference
          .changes()
          .forEach(
              change ->
                  page.wrapped(
                      "  ",
                      4,
                      change.fact()
                          + ": "
                          + shown.apply(change.before())
                          + " -> "
                          + shown.apply(change.after())));
    }
    difference.notes().forEach(note -> page.blank().wrapped("Note: ", note));
    return page.toString();
  }

  /** {@code caveats} are the findings that say what could not be seen. */
  public static String who(List<GpuUse> uses, List<Finding> caveats, Style style) {
    Page page = new Page();
    for (GpuUse use : uses) {
      Gpu gpu = use.gpu();
      String own = use.jobsOwnNumber() == null ? "" : ", the job's own GPU " + use.jobsOwnNumber();
      String name = gpu.kind() + " " + gpu.label();
      page.wrapped(
          style.bold(name) + "  ", name.length() + 2, gpu.id() + ", " + gpu.ownNode() + own);
      list(page, "given to", use.givenTo(), "nobody");
      list(page, "open in", use.holders().stream().map(TextViews::holder).toList(), "no process");
      list(
          page,
          "could open",
          use.couldOpen(),
          use.unverified().isEmpty() ? "no other job or user" : "none that is known");
      if (!use.unverified().isEmpty()) {
        list(page, "unverified", use.unverified(), "");
      }
      page.blank();
    }
    caveats.forEach(finding -> page.wrapped("Note: ", finding.message()));
    return page.toString().stripTrailing() + "\n";
  }

  private static String holder(Holder holder) {
    String standing =
        holder.job() != null
            ? "job " + holder.job()
            : holder.ordinary() ? "OUTSIDE every job" : "a site service or staff";
    return "pid "
        + holder.pid()
        + " ("
        + holder.name()
        + "), user "
        + holder.user()
        + ", "
        + standing
        + ", running since "
        + holder.started();
  }

  private static void list(Page page, String label, List<String> items, String none) {
    String start = "  " + Page.pad(label, 12);
    for (String item : items.isEmpty() ? List.of(none) : items) {
      page.wrapped(start, start.length() + 2, item);
      start = " ".repeat(start.length());
    }
  }
}
