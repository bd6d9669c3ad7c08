package gpuaudit.scheduler.slurm.advice;

import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.GpuId;
import gpuaudit.model.evidence.Inventory;
import gpuaudit.scheduler.slurm.conf.ClusterLines;
import gpuaudit.scheduler.slurm.conf.ConfSetting;
import gpuaudit.scheduler.slurm.conf.GresMap;
import gpuaudit.scheduler.slurm.conf.GresSlot;
import gpuaudit.scheduler.slurm.conf.Install;
import gpuaudit.scheduler.slurm.conf.NodeConfig;
import gpuaudit.text.Words;
import java.nio.file.Path;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * Finds the GPUs that Slurm does not manage. Slurm denies only the files in its list, so each of
 * these is open to every job. Pure.
 */
public final class GresCoverage {
  private final NodeConfig config;
  private final GresMap map;

  public GresCoverage(NodeConfig config, GresMap map) {
    this.config = config;
    this.map = map;
  }

  public List<Gpu> open(Inventory inventory) {
    return outside(inventory, config.knowsGpus() ? map.managed() : List.of());
  }

  private List<Gpu> outside(Inventory inventory, List<GresSlot> slots) {
    Set<Gpu> covered = new HashSet<>(map.confinedOtherwise());
    slots.forEach(slot -> covered.addAll(slot.gpus()));
    return inventory.gpusWhere(gpu -> !covered.contains(gpu));
  }

  /**
   * Whether the node's siblings can be taken to have its GPUs. Not if their line counts none, nor
   * if this node no longer has what the lines name, which shows that it has changed.
   */
  public boolean speaksForSiblings() {
    return config.gpuCount() > 0 && stale().isEmpty();
  }

  private List<String> stale() {
    return map.offered().stream()
        .filter(GresSlot::isStale)
        .map(slot -> slot.files().get(slot.files().size() - 1))
        .toList();
  }

  /** The fault of a node that has {@link #open} GPUs. The edits are for all of {@code nodes}. */
  public ConfFault shortfall(Inventory inventory, ClusterLines cluster, List<String> nodes) {
    List<Gpu> open = open(inventory);
    int all = inventory.gpus().size();
    String noun =
        inventory.migCount() == 0
            ? "GPUs"
            : inventory.migCount() == all ? "MIG instances" : "GPUs and MIG instances";
    List<GpuId> ids = map.inferred() ? List.of() : Gpu.ids(open);
    String which =
        map.inferred() ? open.size() + " of the node's " + all + " " + noun : Gpu.describe(open);
    String message =
        "Slurm does not manage %s, so every job can open %s"
            .formatted(which, open.size() == 1 ? "it." : "them.");
    String coverage = covers(all - open.size(), all + " " + noun);
    List<String> renamed =
        map.renamed().entrySet().stream()
            .filter(
                list ->
                    list.getValue().stream()
                        .anyMatch(slot -> !Collections.disjoint(slot.gpus(), open)))
            .map(Map.Entry::getKey)
            .toList();
    if (!renamed.isEmpty()) {
      return inWords(
          ids,
          message,
          "Before 23.02, Slurm confines only the GRES called gpu. Upgrade Slurm, or rename "
              + Words.list(renamed)
              + " to gpu in slurm.conf and gres.conf, with the old name as its Type; then restart"
              + " slurmctld and slurmd. Jobs must then ask for it by the new name.");
    }
    GresEdits mend =
        new GresEdits(config, map, inventory, cluster, nodes, outside(inventory, map.offered()));
    if (mend.edits().isEmpty()) {
      return inWords(
          ids,
          message,
          coverage
              + ". In Gres= of "
              + gresPlace()
              + (inventory.migCount() > 0
                  ? ", count every MIG instance under its profile"
                  : ", count every GPU under its model")
              + ", which `nvidia-smi -L` shows; then restart slurmctld and slurmd.");
    }
    List<String> stale = stale();
    return new ConfFault(
        Cause.SLURM_GRES_INCOMPLETE,
        ids,
        message,
        coverage + (stale.isEmpty() ? "" : ", and no GPU has " + Words.some(stale, 3) + " now"),
        mend.edits(),
        mend.lacksProfile()
            ? "The type \""
                + GpuTypes.UNKNOWN_PROFILE
                + "\" stands in for profiles that are not known here; `nvidia-smi -L` shows them."
            : "");
  }

  /**
   * What the files show with no hardware to go by: slurm.conf and gres.conf must count alike.
   * Either may be the wrong one, and a node may have a gres.conf of its own, so no count or type is
   * edited.
   */
  public Optional<ConfFault> inFiles() {
    int listed = map.offered().size();
    boolean knowsGpus = config.knowsGpus();
    if (config.gpuCount() > listed && config.autoDetect().equals("off")) {
      return Optional.of(
          inWords(
              List.of(),
              String.format(
                  "Gres=%s counts %s, but gres.conf has device files for %s and no AutoDetect."
                      + " Slurm denies only the files in its list.",
                  NodeConfig.value(config.line(), "gres"),
                  Words.count(config.gpuCount(), "GPU"),
                  listed),
              "Name each GPU's File= in "
                  + config.gres().path()
                  + ", or set AutoDetect there. With --inventory, lint writes the lines."));
    }
    if (config.gpuCount() == 0 && listed == 0 && !config.autoDetect().equals("off")) {
      return Optional.of(uncounted());
    }
    if (!knowsGpus && config.gpuCount() > 0) {
      return Optional.of(
          ConfFault.of(
              Cause.SLURM_GRES_INCOMPLETE,
              "GresTypes lacks gpu, so Slurm manages no GPU, and every job can open them all.",
              GresEdits.gresTypesWithGpu(config)));
    }
    int managed = knowsGpus ? map.managed().size() : 0;
    if (managed == listed) {
      return Optional.empty();
    }
    return Optional.of(
        inWords(
            List.of(),
            "slurm.conf and gres.conf disagree: "
                + covers(managed, "the " + Words.count(listed, "GPU") + " in gres.conf")
                + ". Where a node has a GPU that is not covered, every job can open it.",
            "Make the counts and types in Gres= of "
                + gresPlace()
                + " and in gres.conf those of the nodes' GPUs. With --inventory, lint writes the"
                + " lines."));
  }

  /** The fault of files that have AutoDetect and no count. */
  public static ConfFault uncounted() {
    return inWords(
        List.of(),
        "AutoDetect is set, but no Gres= counts a GPU. Slurm manages only those that are counted,"
            + " so every job can open the rest.",
        "Add Gres=gpu:N to each GPU node's line in slurm.conf. With --inventory, lint writes the"
            + " lines.");
  }

  private String gresPlace() {
    ConfSetting gres = config.gresSetting().orElse(config.line().get(0));
    return Install.isFetched(Path.of(gres.file()))
        ? "the controller's " + Path.of(gres.file()).getFileName()
        : gres.file();
  }

  private static ConfFault inWords(List<GpuId> gpus, String message, String fix) {
    return ConfFault.inWords(Cause.SLURM_GRES_INCOMPLETE, gpus, message, fix);
  }

  private String covers(int some, String all) {
    String now = NodeConfig.value(config.line(), "gres");
    return (now.isEmpty() ? "Slurm" : "Gres=" + now) + " covers " + some + " of " + all;
  }
}
