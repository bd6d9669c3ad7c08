package gpuaudit.scheduler.slurm.conf;

import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.Inventory;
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
public record GresSlot(
    String type, List<String> files, List<Gpu> gpus, @Nullable ConfSetting source) {
  /** {@code nodeOf} turns a file name into the inventory's name for the same device. */
  static GresSlot of(
      String type,
      List<String> files,
      @Nullable ConfSetting source,
      Inventory inventory,
      UnaryOperator<String> nodeOf) {
    return new GresSlot(
        type, files, inventory.grantedBy(files.stream().map(nodeOf).toList()), source);
  }

  /** It names NVIDIA nodes that are no GPU or instance now, as after MIG was set up anew. */
  public boolean isStale() {
    return gpus.isEmpty() && files.stream().anyMatch(file -> file.contains("nvidia"));
  }

  /** Whether a Gres= entry of this type can take it. Only slurmd sees the types that it detects. */
  boolean mayHaveType(String wanted) {
    return wanted.isEmpty() || source == null || type.equalsIgnoreCase(wanted);
  }

  boolean isDetectedAsOtherThan(String wanted) {
    return source == null && gpus.stream().noneMatch(gpu -> AutoDetect.fits(gpu, wanted));
  }

  /** Slurm's "natural" order of file names, in which nvidia2 comes before nvidia10. */
  String sortKey() {
    return HostRange.sortKey(String.join(",", files));
  }
}
