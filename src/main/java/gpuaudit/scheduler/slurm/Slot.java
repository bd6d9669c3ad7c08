package gpuaudit.scheduler.slurm;

import gpuaudit.model.Gpu;
import gpuaudit.model.Inventory;
import java.util.List;
import java.util.Set;
import java.util.function.UnaryOperator;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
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
    Set<String> nodes = files.stream().map(nodeOf).collect(Collectors.toSet());
    // The narrowest node that is named says what is meant: a compute instance, a GPU instance,
    // or else a whole card. A card's node beside stale capabilities means none of them.
    boolean namesCapability = files.stream().anyMatch(file -> file.contains("nvidia-cap"));
    for (int level = 2; level >= (namesCapability ? 1 : 0); level--) {
      int at = level;
      List<Gpu> named =
          inventory.gpus().stream()
              .filter(gpu -> at < gpu.nodes().size() && nodes.contains(gpu.nodes().get(at)))
              .toList();
      if (!named.isEmpty()) {
        return new Slot(type, files, named, source);
      }
    }
    return new Slot(type, files, List.of(), source);
  }

  /** It names NVIDIA nodes that are no GPU or instance now, as after MIG was set up anew. */
  boolean isStale() {
    return gpus.isEmpty() && files.stream().anyMatch(file -> file.contains("nvidia"));
  }

  /** Slurm's "natural" order of file names, in which nvidia2 comes before nvidia10. */
  String sortKey() {
    return Pattern.compile("\\d{1,9}")
        .matcher(String.join(",", files))
        .replaceAll(digits -> "0".repeat(9 - digits.group().length()) + digits.group());
  }
}
