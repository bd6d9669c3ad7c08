package gpuaudit.collect.scheduler.slurm;

import gpuaudit.evidence.Cause;
import gpuaudit.evidence.Diagnosis;
import gpuaudit.evidence.Inventory;
import gpuaudit.text.Words;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;

/** Finds a node that has fewer GPUs than Slurm counts for it. */
final class Shortage {
  private Shortage() {}

  /** {@code complaint} asks the controller, which is done only if the files and the GPUs differ. */
  static Optional<Diagnosis> of(
      NodeConfig config, GresMap map, Inventory inventory, Supplier<Optional<String>> complaint) {
    if (map.fault() != null || inventory.gpus().isEmpty()) {
      return Optional.empty();
    }
    long counted = Gres.total(GresMap.configured(config).stream().filter(Gres::isGpu));
    long backed = map.managed().stream().filter(slot -> !slot.gpus().isEmpty()).count();
    if (counted <= backed) {
      return Optional.empty();
    }
    Optional<String> reason = complaint.get();
    // A GPU that is withheld from the audit may well be one of Slurm's.
    if (reason.isEmpty()
        && counted <= Math.max(backed, inventory.gpus().size()) + inventory.unavailable().size()) {
      return Optional.empty();
    }
    Setting gres = config.gresSetting().orElseThrow();
    return Optional.of(
        new Diagnosis(
            Slurm.NAME,
            Diagnosis.Kind.EXPLANATION,
            Diagnosis.Symptom.GPU_COUNT,
            inventory.migCount() > 0 ? Cause.MIG_DIFFERS : Cause.GPUS_DIFFER,
            List.of(),
            List.of(),
            "Slurm counts "
                + Words.count((int) Math.min(counted, Integer.MAX_VALUE), "GPU")
                + " here (Gres="
                + gres.value()
                + "), and the node has "
                + inventory.size()
                + "."
                + reason
                    .map(text -> " The controller has drained it: \"" + text + "\".")
                    .orElse(""),
            "Compare `gpu-audit devices` with what the node should have. If the node is right,"
                + " correct Gres= in "
                + gres.where()
                + " and the node's lines in gres.conf. Then restart slurmctld and slurmd"
                + (reason.isPresent() ? ", and resume the node." : ".")));
  }
}
