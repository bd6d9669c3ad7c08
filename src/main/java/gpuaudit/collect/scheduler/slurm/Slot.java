package gpuaudit.collect.scheduler.slurm;

import gpuaudit.evidence.Gpu;
import gpuaudit.evidence.Inventory;
import gpuaudit.text.HostRange;
import java.util.List;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * One index of slurmd's GPU list.
 *
 * @param gpus what its files give the use of; empty if they are no GPU of this node
 * @param source its line in gres.conf; null if AutoDetect found it
 */
record Slot(String type, List<String> files, List<Gpu> gpus, @Nullable Setting source) {
  /** {@code nodeOf} turns a file name into the inventory's name for the same device. */
  static Slot of(
      String type,
      List<String> files,
      @Nullable Setting source,
      Inventory inventory,
      UnaryOperator<String> nodeOf) {
    return new Slot(type, files, inventory.grantedBy(files.stream().map(nodeOf).toList()), source);
  }

  /** It names NVIDIA nodes that are no GPU or instance now, as after MIG was set up anew. */
  boolean isStale() {
    return gpus.isEmpty() && files.stream().anyMatch(file -> file.contains("nvidia"));
  }

  /** Slurm's "natural" order of file names, in which nvidia2 comes before nvidia10. */
  String sortKey() {
    return HostRange.sortKey(String.join(",", files));
  }
}
