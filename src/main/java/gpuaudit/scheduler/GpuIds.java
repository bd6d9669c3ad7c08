package gpuaudit.scheduler;

import gpuaudit.model.Allocation;
import gpuaudit.model.Gpu;
import gpuaudit.model.Inventory;
import java.util.List;
import java.util.Optional;

/** Turns the names that schedulers have for GPUs into an allocation. */
public final class GpuIds {
  private GpuIds() {}

  /** The old form, MIG-GPU-UUID/GI/CI, is no UUID of the instance's own. */
  public static boolean isMigUuid(String name) {
    return name.matches("(?i)MIG-(?!GPU-).*");
  }

  /** Only nvidia-smi knows which instance a MIG UUID is, so its answer is remembered. */
  public static List<Gpu> named(String name, String job, Scene scene) {
    Inventory inventory = scene.inventory();
    if (!isMigUuid(name)) {
      return inventory.named(name);
    }
    String key = "mig " + scene.fingerprint() + " " + name;
    Optional<String> known =
        scene.answers().recall(key).filter(id -> !scene.doubted().contains(job));
    Optional<String> id =
        known.or(() -> scene.withMigUuids().get().named(name).stream().map(Gpu::id).findFirst());
    id.ifPresent(found -> scene.answers().remember(key, found));
    return inventory.withIds(id.stream().toList());
  }

  /**
   * A name that fits no GPU still counts as one, which makes the allocation inferred.
   *
   * @param units what each name stands for
   * @param shared other jobs may rightly have the same GPUs
   */
  public static Allocation allocation(
      String source, List<List<Gpu>> units, boolean shared, boolean sharedNodesDue) {
    List<String> ids = units.stream().flatMap(List::stream).map(Gpu::id).distinct().toList();
    int unnamed = (int) units.stream().filter(List::isEmpty).count();
    return new Allocation(
        source,
        ids,
        ids.size() + unnamed,
        shared ? ids : List.of(),
        unnamed > 0,
        false,
        sharedNodesDue);
  }
}
