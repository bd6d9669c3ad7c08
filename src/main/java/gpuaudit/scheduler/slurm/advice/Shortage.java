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
    List<Gres> entries = GresMap.configured(config).stream().filter(Gres::isGpu).toList();
    long counted = Gres.total(entries.stream());
    long backed = map.managed().stream().filter(slot -> !slot.gpus().isEmpty()).count();
    // Instances change often, and the controller may count by another copy of the files.
    if (counted <= backed
        && !(idle && (inventory.migCount() > 0 || restsOnUnseenNames(map, entries)))) {
      return Optional.empty();
    }
    Optional<String> reason = complaint.get();
    // A GPU that is withheld from the audit may well be one of Slurm's.
    if (reason.isEmpty()
        && counted <= Math.max(backed, inventory.gpus().size()) + inventory.unavailable().size()) {
      return Optional.empty();
    }
    String compare =
        "Compare `gpu-audit devices` with what the node should have. If the node is right, ";
    Optional<ConfSetting> gres = config.gresSetting();
    return Optional.of(
        Diagnosis.of(
                SlurmNames.ID, inventory.migCount() > 0 ? Cause.MIG_DIFFERS : Cause.GPUS_DIFFER)
            .saying(
                Words.sentences(
                    "The node has " + inventory.size() + ".",
                    gres.map(
                            setting ->
                                "Slurm counts " + counted + ", from Gres=" + setting.value() + ".")
                        .orElse(""),
                    reason
                        .map(text -> "The controller has drained it: \"" + text + "\".")
                        .orElse("")),
                gres.map(
                        setting ->
                            Fix.of(
                                String.format(
                                    "%scorrect Gres= in %s and the node's lines in gres.conf,"
                                        + " restart slurmctld and slurmd, and resume the node.",
                                    compare, setting.where())))
                    .orElse(
                        Fix.naming(
                            compare + "run `scontrol delete NodeName=",
                            config.name(),
                            "` and restart slurmd.")))
            .as(Diagnosis.Overcount::new));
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
