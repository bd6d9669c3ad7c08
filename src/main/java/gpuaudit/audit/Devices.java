package gpuaudit.audit;

import gpuaudit.gpu.Gpus;
import gpuaudit.host.Deadline;
import gpuaudit.host.ProcessTable;
import gpuaudit.model.Inventory;
import gpuaudit.model.SchedulerFacts;
import java.io.IOException;
import java.util.List;

/** The inventory with every name that each GPU has. It needs no root and asks no controller. */
public record Devices(Inventory inventory, List<SchedulerFacts> schedulers) {
  public static Devices find(Deadline deadline) throws IOException {
    Inventory inventory = Gpus.inventory(deadline.share(0.7), true);
    ProcessTable processes =
        deadline.call("reading the process list", () -> ProcessTable.read(deadline.share(0.5)));
    return new Devices(
        inventory,
        deadline.call(
            "reading the schedulers' settings",
            () ->
                Schedulers.all().stream()
                    .flatMap(
                        scheduler ->
                            scheduler.describe(inventory, processes, deadline.share(0.8)).stream())
                    .toList()));
  }
}
