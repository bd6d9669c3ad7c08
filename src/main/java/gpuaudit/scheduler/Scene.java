package gpuaudit.scheduler;

import gpuaudit.host.Accounts;
import gpuaudit.host.CgroupMounts;
import gpuaudit.host.Deadline;
import gpuaudit.host.ProcessTable;
import gpuaudit.model.Inventory;
import java.util.List;
import java.util.Set;
import java.util.function.Supplier;

/**
 * What a scheduler is shown.
 *
 * @param withMigUuids the same inventory with MIG UUIDs, at the price of running nvidia-smi
 * @param doubted ids of jobs about which only a fresh answer will do
 */
public record Scene(
    Inventory inventory,
    Supplier<Inventory> withMigUuids,
    ProcessTable processes,
    CgroupMounts mounts,
    Accounts accounts,
    Answers answers,
    Set<String> doubted,
    Deadline deadline) {

  public String userName(long uid) {
    accounts.learn(List.of(uid), deadline);
    return accounts.name(uid);
  }

  /** Changes whenever GPUs or MIG instances do, for the keys of {@link Answers}. */
  public String fingerprint() {
    return Integer.toHexString(
        inventory.gpus().stream().map(gpu -> gpu.id() + gpu.nodes()).toList().hashCode());
  }

  public Scene until(Deadline other) {
    return new Scene(inventory, withMigUuids, processes, mounts, accounts, answers, doubted, other);
  }
}
