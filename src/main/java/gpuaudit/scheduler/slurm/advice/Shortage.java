package gpuaudit.scheduler.slurm.advice;

import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.Diagnosis;
import gpuaudit.model.evidence.Fix;
import gpuaudit.model.evidence.Inventory;
import gpuaudit.scheduler.slurm.conf.AutoDetect;
import gpuaudit.scheduler.slurm.conf.ConfSetting;
import gpuaudit.scheduler.slurm.conf.Gres;
import gpuaudit.scheduler.slurm.conf.GresMap;
import gpuaudit.scheduler.slurm.conf.NodeConfig;
import gpuaudit.scheduler.slurm.conf.SlurmNames;
import gpuaudit.text.Words;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;

/** Finds a node that has fewer GPUs than Slurm counts for it. */
public final class Shortage {
  private Shortage() {}

  /**
   * The finding, if the node has fewer GPUs than Slurm counts on.
   *
   * @param complaint asks the controller, which is done only where there is reason to
   * @param idle no job shows that the node is in service
   */
  public static Optional<Diagnosis> of(
      NodeConfig config,
      GresMap map,
      Inventory inventory,
      boolean idle,
      Supplier<Optional<String>> complaint) {
    if (map.fault() != null || inventory.gpus().isEmpty()) {
      return Optional.empty();
    }
    long counted = config.gpuCount();
    // Instances change often, and the controller may count by another copy of the files.
    if (counted <= backed(map)
        && !(idle && (inventory.migCount() > 0 || restsOnUnseenNames(map, config.gpuEntries())))) {
      return Optional.empty();
    }
    Optional<String> reason = complaint.get();
    if (reason.isEmpty() && counted <= atMost(map, inventory)) {
      return Optional.empty();
    }
    ConfSetting gres = config.gresSetting().orElse(null);
    String message =
        Words.sentences(
            "The node has " + inventory.size() + ".",
            gres == null ? "" : "Slurm counts " + counted + ", from Gres=" + gres.value() + ".",
            reason.map(text -> "The controller has drained it: \"" + text + "\".").orElse(""));
    String compare =
        "Compare `gpu-audit devices` with what the node should have. If the node is right, ";
    Fix fix =
        gres == null
            ? Fix.naming(
                compare + "run `scontrol delete NodeName=", config.name(), "` and restart slurmd.")
            : Fix.of(
                String.format(
                    "%scorrect Gres= in %s and the node's lines in gres.conf,"
                        + " restart slurmctld and slurmd, and resume the node.",
                    compare, gres.where()));
    return Optional.of(
        Diagnosis.of(SlurmNames.ID, cause(inventory))
            .saying(message, fix)
            .as(Diagnosis.Overcount::new));
  }

  /** The same from a saved report. No edit lowers a count, since the node may have lost a GPU. */
  public static Optional<ConfFault> inFiles(NodeConfig config, GresMap map, Inventory inventory) {
    if (config.gpuCount() <= atMost(map, inventory)) {
      return Optional.empty();
    }
    String message =
        String.format(
            "Gres=%s counts more than the %s that the node has, so Slurm would not keep it"
                + " in service.",
            NodeConfig.value(config.line(), "gres"), inventory.size());
    String fix = "If the node is right, correct its Gres= and its lines in gres.conf.";
    return Optional.of(ConfFault.inWords(cause(inventory), List.of(), message, fix));
  }

  private static long backed(GresMap map) {
    return map.managed().stream().filter(slot -> !slot.gpus().isEmpty()).count();
  }

  /** A GPU that is withheld from the audit may well be one of Slurm's. */
  private static long atMost(GresMap map, Inventory inventory) {
    return Math.max(backed(map), inventory.gpus().size()) + inventory.unavailable().size();
  }

  private static Cause cause(Inventory inventory) {
    return inventory.migCount() > 0 ? Cause.MIG_DIFFERS : Cause.GPUS_DIFFER;
  }

  /** Only slurmd sees what AutoDetect calls a GPU. */
  private static boolean restsOnUnseenNames(GresMap map, List<Gres> entries) {
    return map.managed().stream()
        .filter(slot -> slot.source() == null)
        .flatMap(slot -> slot.gpus().stream())
        .anyMatch(
            gpu ->
                !entries.isEmpty()
                    && entries.stream().noneMatch(entry -> AutoDetect.fits(gpu, entry.type())));
  }
}
