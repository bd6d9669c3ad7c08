package gpuaudit.audit;

import gpuaudit.host.Budget;
import gpuaudit.host.Deadline;
import gpuaudit.host.Host;
import gpuaudit.host.Workers;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.Inventory;
import gpuaudit.model.evidence.SchedulerFacts;
import gpuaudit.model.settings.Settings;
import gpuaudit.model.snapshot.ProcessTable;
import gpuaudit.node.gpu.Gpus;
import gpuaudit.node.gpu.MigQuery;
import java.io.IOException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The inventory with every name that each GPU has. It needs no root and asks no controller. */
public record Devices(Inventory inventory, List<SchedulerFacts> schedulers) {
  public static Devices find(Host host, Deadline limit) throws IOException {
    return find(host, Settings.DEFAULT, limit);
  }

  public static Devices find(Host host, Settings settings, Deadline limit) throws IOException {
    try (Workers workers = new Workers()) {
      Deadline deadline = workers.until(limit);
      Inventory plain = settings.audited(Gpus.inventory(host, Budget.INVENTORY.of(deadline)));
      ProcessTable processes = host.allProcesses(deadline);
      Inventory inventory =
          new MigQuery().named(host, plain, processes, Budget.QUESTION.of(deadline));
      return new Devices(
          inventory,
          deadline.call(
              "reading the schedulers' settings",
              () ->
                  Schedulers.all().stream()
                      .flatMap(
                          scheduler ->
                              scheduler
                                  .describe(
                                      host, inventory, processes, Budget.WITH_MARGIN.of(deadline))
                                  .stream())
                      .toList()));
    }
  }

  /** What an admin means by a name, among {@code inventory}. With no name, every GPU. */
  public static List<Gpu> named(
      Host host, @Nullable String name, Inventory inventory, Deadline deadline) throws IOException {
    if (name == null) {
      return inventory.gpus();
    }
    List<Gpu> found = inventory.named(name);
    if (found.isEmpty() && name.regionMatches(true, 0, "MIG-", 0, 4)) {
      found =
          inventory.withIds(
              find(host, deadline).inventory().named(name).stream().map(Gpu::id).toList());
    }
    if (found.isEmpty()) {
      throw new IOException(
          "no GPU here is named \"" + name + "\"; `gpu-audit devices` lists the names");
    }
    return found;
  }
}
