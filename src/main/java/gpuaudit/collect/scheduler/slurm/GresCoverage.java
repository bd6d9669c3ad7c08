package gpuaudit.collect.scheduler.slurm;

import gpuaudit.evidence.Gpu;
import gpuaudit.evidence.GpuId;
import gpuaudit.evidence.Inventory;
import gpuaudit.text.Words;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Finds the GPUs that Slurm does not manage. Slurm denies only the files in its list, so each of
 * these is open to every job. Pure.
 */
final class GresCoverage {
  /** {@code gpus} is empty where the list is inferred, since any of them may then be left out. */
  record Shortfall(List<GpuId> gpus, String message, String fix) {}

  private final NodeConfig config;
  private final GresMap map;
  private final Inventory inventory;

  GresCoverage(NodeConfig config, GresMap map, Inventory inventory) {
    this.config = config;
    this.map = map;
    this.inventory = inventory;
  }

  Optional<Shortfall> shortfall() {
    List<String> types =
        Words.split(config.slurm().global("grestypes").map(Setting::value).orElse(""), ',');
    boolean knowsGpus = types.stream().anyMatch("gpu"::equalsIgnoreCase);
    List<Gpu> open = knowsGpus ? outside(map.managed()) : inventory.gpus();
    if (open.isEmpty()) {
      return Optional.empty();
    }
    List<Gpu> unlisted = outside(map.offered());
    List<String> steps = new ArrayList<>();
    if (!knowsGpus) {
      steps.add(
          "set GresTypes="
              + Stream.concat(types.stream(), Stream.of("gpu")).collect(Collectors.joining(","))
              + " in "
              + Diagnoser.where(config.slurm(), "grestypes"));
    }
    map.offered().stream()
        .filter(Slot::isStale)
        .flatMap(
            slot ->
                Stream.ofNullable(slot.source())
                    .map(
                        line ->
                            "remove "
                                + String.join(",", slot.files())
                                + ", which no GPU has now, from "
                                + line.where()))
        .forEach(steps::add);
    if (!unlisted.isEmpty()) {
      steps.add(
          "add "
              + Words.list(unlisted.stream().map(gpu -> "`" + gresLine(gpu) + "`").toList())
              + " to "
              + config.gres().path());
    }
    String now = config.gresSetting().map(Setting::value).orElse("");
    String needed = neededGres(unlisted);
    if (!needed.equalsIgnoreCase(now)) {
      steps.add(
          "set Gres="
              + needed
              + " in "
              + config.gresSetting().orElse(config.line().get(0)).where());
    }
    int all = inventory.gpus().size();
    String noun =
        inventory.migCount() == 0
            ? "GPUs"
            : inventory.migCount() == all ? "MIG instances" : "GPUs and MIG instances";
    String coverage =
        (now.isEmpty() ? "Slurm" : "Gres=" + now)
            + " covers "
            + (all - open.size())
            + " of "
            + all
            + " "
            + noun;
    String which =
        map.inferred() ? open.size() + " of the node's " + all + " " + noun : Gpu.describe(open);
    return Optional.of(
        new Shortfall(
            map.inferred() ? List.of() : open.stream().map(Gpu::id).toList(),
            "Slurm does not manage "
                + which
                + ", and so denies "
                + (open.size() == 1 ? "it" : "them")
                + " to no job.",
            coverage + "; " + String.join("; ", steps) + "; then restart slurmctld and slurmd."));
  }

  private List<Gpu> outside(List<Slot> slots) {
    Set<Gpu> covered =
        slots.stream().flatMap(slot -> slot.gpus().stream()).collect(Collectors.toSet());
    return inventory.gpus().stream().filter(gpu -> !covered.contains(gpu)).toList();
  }

  private String gresLine(Gpu gpu) {
    boolean perNode =
        config.gres().lines().stream().anyMatch(line -> line.get(0).key().equals("nodename"));
    String type = typeFor(gpu);
    return (perNode ? "NodeName=" + config.name() + " " : "")
        + "Name=gpu "
        + (type.isEmpty() ? "" : "Type=" + type + " ")
        + (gpu.nodes().size() == 1 ? "File=" : "MultipleFiles=")
        + String.join(",", gpu.nodes());
  }

  /** The type of a listed GPU of the same model or, failing that, the node's first. */
  private String typeFor(Gpu gpu) {
    Stream<String> alike =
        map.offered().stream()
            .filter(
                slot ->
                    slot.gpus().stream()
                        .anyMatch(
                            other ->
                                other.model().equals(gpu.model())
                                    && other.kind().equals(gpu.kind())))
            .map(Slot::type);
    return Stream.of(alike, gpuEntries().map(Gres::type), map.offered().stream().map(Slot::type))
        .flatMap(Function.identity())
        .filter(type -> !type.isEmpty())
        .findFirst()
        .orElse("");
  }

  /** The node's Gres= with every GPU counted, and its other entries as they are. */
  private String neededGres(List<Gpu> unlisted) {
    boolean typed = gpuEntries().anyMatch(entry -> !entry.type().isEmpty());
    Map<String, Integer> counts = new LinkedHashMap<>();
    gpuEntries().forEach(entry -> counts.put(entry.type().toLowerCase(Locale.ROOT), 0));
    Stream<String> offered =
        map.offered().stream()
            .filter(slot -> !slot.isStale())
            .map(
                slot ->
                    slot.type().isEmpty() && !slot.gpus().isEmpty()
                        ? typeFor(slot.gpus().get(0))
                        : slot.type());
    Stream.concat(offered, unlisted.stream().map(this::typeFor))
        .forEach(type -> counts.merge(typed ? type.toLowerCase(Locale.ROOT) : "", 1, Integer::sum));
    Stream<String> gpus =
        counts.entrySet().stream()
            .filter(count -> count.getValue() > 0)
            .map(
                count ->
                    "gpu:"
                        + (count.getKey().isEmpty() ? "" : count.getKey() + ":")
                        + count.getValue());
    return Stream.concat(
            gpus,
            GresMap.configured(config).stream().filter(entry -> !entry.isGpu()).map(Gres::text))
        .collect(Collectors.joining(","));
  }

  private Stream<Gres> gpuEntries() {
    return GresMap.configured(config).stream().filter(Gres::isGpu);
  }
}
