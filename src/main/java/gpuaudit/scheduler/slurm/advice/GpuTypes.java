package gpuaudit.scheduler.slurm.advice;

import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.GpuId;
import gpuaudit.model.evidence.Inventory;
import gpuaudit.scheduler.slurm.conf.GresSlot;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Chooses the Type= for a GPU that has none in Slurm's files. Pure. */
final class GpuTypes {
  /** Stands in for a MIG profile that nvidia-smi did not give. A neighbour's may well be wrong. */
  static final String UNKNOWN_PROFILE = "mig";

  private static final Pattern PROFILE = Pattern.compile("(?i)\\dg\\.\\d+gb");

  private final List<String> counted;
  private final Inventory inventory;
  private final Map<GpuId, String> listed = new HashMap<>();

  /** {@code counted} are the types in the node's Gres=. */
  GpuTypes(List<String> counted, List<GresSlot> offered, Inventory inventory) {
    this.counted = counted;
    this.inventory = inventory;
    offered.stream()
        .filter(slot -> !slot.type().isEmpty())
        .forEach(slot -> slot.gpus().forEach(gpu -> listed.put(gpu.id(), slot.type())));
  }

  /** Whether the type was made without the profile, or without the model of a suspended GPU. */
  static boolean isStandIn(String type) {
    return type.equals(UNKNOWN_PROFILE) || type.equals("nvidia_gpu");
  }

  /**
   * {@code detected}: AutoDetect finds the GPU, so the type must be a part of NVML's name for it.
   */
  String of(Gpu wanted, boolean detected) {
    Gpu gpu = inventory.withIds(List.of(wanted.id())).stream().findFirst().orElse(wanted);
    boolean byProfile = counted.stream().anyMatch(type -> PROFILE.matcher(type).find());
    if (gpu.mig() == null || (detected && !byProfile)) {
      return listedAlike(gpu)
          .or(() -> longestWithin(name(gpu), counted.stream()))
          .or(() -> unclaimed(gpu))
          .orElse(name(gpu));
    }
    String profile = gpu.profile();
    if (profile == null) {
      return UNKNOWN_PROFILE;
    }
    return listedAlike(gpu)
        .or(
            () ->
                longestWithin(
                    name(gpu) + "_" + word(profile),
                    counted.stream().filter(type -> PROFILE.matcher(type).find())))
        .orElse(word(profile));
  }

  private Optional<String> listedAlike(Gpu gpu) {
    return inventory.gpus().stream()
        .filter(
            other ->
                other.model().equals(gpu.model())
                    && other.kind().equals(gpu.kind())
                    && Objects.equals(other.profile(), gpu.profile()))
        .flatMap(other -> Stream.ofNullable(listed.get(other.id())))
        .findFirst();
  }

  /** Slurm tries the longest type first. */
  private static Optional<String> longestWithin(String name, Stream<String> types) {
    return types
        .filter(type -> name.contains(type.toLowerCase(Locale.ROOT)))
        .max(Comparator.comparing(String::length));
  }

  /** A site's own word for the model: a type that no GPU of another model answers to. */
  private Optional<String> unclaimed(Gpu gpu) {
    return counted.stream()
        .filter(type -> !PROFILE.matcher(type).find())
        .filter(
            type ->
                inventory.gpus().stream()
                    .filter(other -> !other.model().equals(gpu.model()))
                    .noneMatch(
                        other ->
                            type.equalsIgnoreCase(listed.get(other.id()))
                                || name(other).contains(type.toLowerCase(Locale.ROOT))))
        .findFirst();
  }

  /** The model, as Slurm spells it. */
  private static String name(Gpu gpu) {
    return gpu.model().isBlank() ? "gpu" : word(gpu.model());
  }

  private static String word(String text) {
    return text.toLowerCase(Locale.ROOT).replaceAll("[^a-z0-9.+-]", "_");
  }
}
