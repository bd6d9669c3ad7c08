package gpuaudit.scheduler;

import gpuaudit.model.evidence.Allocation;
import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.GpuId;
import gpuaudit.model.evidence.Inventory;
import gpuaudit.model.evidence.JobId;
import gpuaudit.model.evidence.Problem;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Turns the names that schedulers have for GPUs into an allocation. */
public final class GpuNames {
  private GpuNames() {}

  /** The old form, MIG-GPU-UUID/GI/CI, is no UUID of the instance's own. */
  public static boolean isMigUuid(String name) {
    return name.matches("(?i)MIG-(?!GPU-).*");
  }

  /** Only nvidia-smi knows which instance a MIG UUID is, so its answer is remembered. */
  public static List<Gpu> named(String name, @Nullable JobId job, NodeView view) {
    Inventory inventory = view.inventory();
    if (!isMigUuid(name)) {
      return inventory.named(name);
    }
    String key = "mig " + view.fingerprint() + " " + name;
    Optional<GpuId> known =
        view.answers()
            .recall(key)
            .filter(id -> job == null || !view.doubted().contains(job))
            .map(GpuId::parse);
    Optional<GpuId> id =
        known.or(() -> view.withMigUuids().get().named(name).stream().map(Gpu::id).findFirst());
    id.filter(found -> known.isEmpty())
        .ifPresent(found -> view.answers().remember(key, found.toString()));
    return inventory.withIds(id.stream().toList());
  }

  /**
   * A name that fits no GPU still counts as one, which makes the allocation inferred.
   *
   * @param units what each name stands for
   */
  public static Allocation allocation(String source, List<List<Gpu>> units) {
    List<GpuId> ids = units.stream().flatMap(List::stream).map(Gpu::id).distinct().toList();
    int unnamed = (int) units.stream().filter(List::isEmpty).count();
    return Allocation.of(source, ids).counting(ids.size() + unnamed).inferredIf(unnamed > 0);
  }

  /** The same, where other jobs may rightly have the same GPUs. */
  public static Allocation sharedAllocation(String source, List<List<Gpu>> units) {
    Allocation allocation = allocation(source, units);
    return allocation.sharing(allocation.gpus());
  }

  /**
   * A MIG UUID that nvidia-smi did not resolve could be any instance, or none that the job reaches.
   */
  public static @Nullable Problem doubt(
      List<List<Gpu>> units, List<String> names, JobId job, NodeView view) {
    for (String name : names) {
      if (units.contains(List.<Gpu>of()) && isMigUuid(name) && named(name, job, view).isEmpty()) {
        return Problem.onNode(
            Cause.ALLOCATION_IN_DOUBT,
            "nvidia-smi did not say which instance " + name + " is",
            "Check that `nvidia-smi -L` answers on this node, or raise --timeout.");
      }
    }
    return null;
  }
}
