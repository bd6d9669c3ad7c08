package gpuaudit.scheduler.slurm.advice;

import gpuaudit.model.evidence.Edit;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.Inventory;
import gpuaudit.scheduler.slurm.conf.ClusterLines;
import gpuaudit.scheduler.slurm.conf.ConfFile;
import gpuaudit.scheduler.slurm.conf.ConfSetting;
import gpuaudit.scheduler.slurm.conf.Gres;
import gpuaudit.scheduler.slurm.conf.GresMap;
import gpuaudit.scheduler.slurm.conf.GresSlot;
import gpuaudit.scheduler.slurm.conf.NodeConfig;
import gpuaudit.text.HostRange;
import gpuaudit.text.Words;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The edits after which Slurm manages each GPU of a node, and still takes its files. Pure. */
public final class GresEdits {
  private final NodeConfig config;
  private final GresMap map;
  private final ClusterLines cluster;
  private final String hosts;
  private final List<String> namedTypes;
  private final boolean typed;
  private final GpuTypes types;
  private final List<Edit> edits = new ArrayList<>();

  /** The type of each GPU that Slurm will then have. */
  private final List<String> counted = new ArrayList<>();

  private boolean lacksProfile;
  private boolean detectsUnknownName;

  /** {@code nodes} all get the edits. {@code unlisted} are the GPUs that gres.conf must gain. */
  GresEdits(
      NodeConfig config,
      GresMap map,
      Inventory inventory,
      ClusterLines cluster,
      List<String> nodes,
      List<Gpu> unlisted) {
    this.config = config;
    this.map = map;
    this.cluster = cluster;
    String written = config.line().get(0).value();
    hosts = NodeConfig.expand(written).equals(nodes) ? written : HostRange.foldForSlurm(nodes);
    namedTypes =
        config.gpuEntries().stream().map(Gres::type).filter(type -> !type.isEmpty()).toList();
    typed = !namedTypes.isEmpty();
    types = new GpuTypes(namedTypes, map.offered(), inventory);

    if (!config.knowsGpus()) {
      edits.add(gresTypesWithGpu(config));
    }
    config.gresLines().stream()
        .filter(line -> NodeConfig.value(line, "name").equalsIgnoreCase("gpu"))
        .forEach(line -> mend(line, !unlisted.isEmpty()));
    map.offered().stream()
        .filter(slot -> slot.source() == null)
        .forEach(slot -> counted.add(typed ? typeOf(slot.gpus().get(0), true) : ""));
    add(unlisted);
    recount();
  }

  static Edit gresTypesWithGpu(NodeConfig config) {
    return ConfFault.setGlobal(
        config.slurm(),
        "GresTypes",
        Stream.concat(config.gresTypes().stream(), Stream.of("gpu"))
            .collect(Collectors.joining(",")));
  }

  /** None where a type would have to be guessed that NVML's name must hold. */
  List<Edit> edits() {
    return detectsUnknownName ? List.of() : List.copyOf(edits);
  }

  /** Whether some MIG instance needs its profile as a type, and that is not known. */
  boolean lacksProfile() {
    return lacksProfile;
  }

  private String typeOf(Gpu gpu, boolean detected) {
    String type = types.of(gpu, detected);
    lacksProfile |= type.equals(GpuTypes.UNKNOWN_PROFILE);
    detectsUnknownName |= detected && GpuTypes.isStandIn(type);
    return type;
  }

  private void mend(List<ConfSetting> line, boolean gainsFiles) {
    ConfSetting files = ConfFile.last(line, "file", "files", "multiplefiles").orElse(null);
    List<GresSlot> slots =
        map.offered().stream()
            .filter(slot -> files != null && files.equals(slot.source()))
            .toList();
    List<GresSlot> kept = slots.stream().filter(slot -> !slot.isStale()).toList();
    if (files == null || kept.isEmpty()) {
      // slurmd refuses a GRES of which only some lines have files.
      if (files != null || gainsFiles) {
        change(Edit.Action.REMOVE, line, line.get(0), "");
      }
      return;
    }
    if (kept.size() < slots.size()) {
      String range =
          HostRange.foldForSlurm(kept.stream().map(slot -> slot.files().get(0)).toList());
      change(Edit.Action.SET, line, files, Words.capital(files.key()) + "=" + range);
      if (ConfFile.last(line, "count").isPresent()) {
        change(Edit.Action.SET, line, files, "Count=" + kept.size());
      }
    }
    String type = NodeConfig.value(line, "type");
    // A count with a type takes only the lines of that type.
    if (typed && type.isEmpty()) {
      type =
          kept.stream()
              .flatMap(slot -> slot.gpus().stream())
              .findFirst()
              .map(gpu -> typeOf(gpu, false))
              .orElse(namedTypes.get(0));
      change(Edit.Action.SET, line, files, "Type=" + type);
    }
    counted.addAll(Collections.nCopies(kept.size(), type));
  }

  private void change(Edit.Action action, List<ConfSetting> line, ConfSetting at, String text) {
    edits.add(at.edit(action, text, hosts, cluster.servedBy(line, config.name())));
  }

  /** New lines follow the node's last, so that the GPUs of running jobs keep their indices. */
  private void add(List<Gpu> unlisted) {
    // slurmd refuses a GRES of which only some lines have a type.
    boolean needsType = typed || counted.stream().anyMatch(type -> !type.isEmpty());
    Map<String, List<String>> lines = new LinkedHashMap<>();
    for (Gpu gpu : unlisted) {
      String type = needsType ? typeOf(gpu, false) : "";
      counted.add(type);
      String start = "Name=gpu " + (needsType ? "Type=" + type + " " : "");
      if (gpu.nodes().size() == 1) {
        lines.computeIfAbsent(start + "File=", first -> new ArrayList<>()).add(gpu.cardNode());
      } else {
        lines.put(start + "MultipleFiles=" + String.join(",", gpu.nodes()), List.of());
      }
    }
    ConfSetting after =
        config.gresLines().stream()
            .filter(line -> ConfFile.last(line, "name").isPresent())
            .map(line -> line.get(0))
            .reduce((first, second) -> second)
            .orElse(ConfSetting.endOf(config.gres().path()));
    boolean alone =
        cluster.nodes().equals(Set.of(config.name())) && config.gres().about("nodename").isEmpty();
    String nodes = alone ? "" : hosts;
    lines.forEach(
        (start, files) -> {
          String text = start + HostRange.foldForSlurm(HostRange.sorted(files));
          edits.add(after.edit(Edit.Action.ADD, text, nodes, ""));
        });
  }

  /** The node's Gres= with every GPU counted. An entry whose count is right stays as it is. */
  private void recount() {
    Map<String, Long> needed = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
    counted.forEach(type -> needed.merge(typed ? type : "", 1L, Long::sum));
    List<String> gpus = new ArrayList<>();
    boolean same = true;
    for (Gres entry : config.gpuEntries()) {
      Long count = needed.remove(entry.type());
      boolean right = count != null && count == entry.amount();
      same &= right;
      if (count != null) {
        gpus.add(right ? entry.text() : entry(entry.type(), count));
      }
    }
    if (same && needed.isEmpty()) {
      return;
    }
    needed.forEach((type, count) -> gpus.add(entry(type, count)));
    config.gresEntries().stream()
        .filter(entry -> !entry.isGpu())
        .map(Gres::text)
        .forEach(gpus::add);
    // A DEFAULT line also serves other lines' nodes, so the count goes on the node's own.
    ConfSetting head = config.line().get(0);
    ConfSetting at =
        config
            .gresSetting()
            .filter(gres -> gres.line() == 0 || ClusterLines.isOwn(gres, config.line()))
            .orElse(head);
    String serves = at.line() == 0 ? hosts : head.value();
    edits.add(at.edit(Edit.Action.SET, "Gres=" + String.join(",", gpus), hosts, serves));
  }

  private static String entry(String type, long count) {
    return "gpu:" + (type.isEmpty() ? "" : type + ":") + count;
  }
}
