package gpuaudit.command.self;

import gpuaudit.audit.NodeCollector;
import gpuaudit.host.AnswerCache;
import gpuaudit.host.Budget;
import gpuaudit.host.Deadline;
import gpuaudit.host.Excerpt;
import gpuaudit.host.Host;
import gpuaudit.host.Workers;
import gpuaudit.model.evidence.Access;
import gpuaudit.model.evidence.Allocation;
import gpuaudit.model.evidence.Errno;
import gpuaudit.model.evidence.Inventory;
import gpuaudit.model.settings.Settings;
import gpuaudit.model.snapshot.Claim;
import gpuaudit.model.snapshot.Proc;
import gpuaudit.model.snapshot.ProcessTable;
import gpuaudit.node.gpu.Gpus;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.stream.Stream;

/** Finds out what this very process was given, and what it can open. */
public final class SelfAudit {
  private SelfAudit() {}

  /** {@code kernel} answers whether this process may open a node. */
  public static SelfReport run(Host host, BiFunction<String, Access, Errno> kernel, Deadline limit)
      throws IOException {
    try (Workers workers = new Workers()) {
      Deadline deadline = workers.until(limit);
      Inventory inventory = Gpus.inventory(host, Budget.INVENTORY.of(deadline));
      boolean container = isContainer(host);
      OwnReach doors =
          new OwnReach(
              inventory,
              kernel,
              host.ifReadable(Path.of("/proc/devices"), Excerpt.WHOLE)
                  .orElse("")
                  .contains("nvidia-uvm"),
              host.find("nvidia-modprobe", List.of()).isPresent());
      return SelfVerdict.of(claimed(host, inventory, deadline), doors, container, host::variable);
    }
  }

  private static boolean isContainer(Host host) {
    return Stream.of("/.dockerenv", "/run/.containerenv", "/.singularity.d")
            .anyMatch(file -> host.exists(Path.of(file)))
        || Stream.of("container", "KUBERNETES_SERVICE_HOST", "ENROOT_PID", "CH_RUNNING")
            .anyMatch(name -> host.variable(name).isPresent());
  }

  /**
   * The schedulers are shown a node with only this process and its ancestors on it, so they ask
   * about this job and no other. One whose records are root's alone claims nothing.
   */
  private static Optional<OwnAllocation> claimed(
      Host host, Inventory inventory, Deadline deadline) {
    int pid = host.auditor().pid();
    try {
      ProcessTable all = host.processes(Set.of(), Budget.PROCESSES.of(deadline));
      Set<Integer> others = new HashSet<>(all.all().stream().map(Proc::pid).toList());
      others.remove(pid);
      all.find(pid).map(all::ancestors).orElse(List.of()).forEach(up -> others.remove(up.pid()));
      return new NodeCollector(host, others, deadline)
              .snapshot(
                  inventory, Settings.Exempt.NONE, new AnswerCache(host.now()), Set.of(), false)
              .states()
              .stream()
              .flatMap(state -> state.claims().stream())
              .filter(claim -> claim.processes().anyMatch(process -> process.pid() == pid))
              .map(claim -> allocation(claim, pid, inventory))
              .reduce((first, next) -> first.isKnown() || !next.isKnown() ? first : next);
    } catch (IOException | UncheckedIOException e) {
      return Optional.empty(); // the job's variables are left, and the report names its source
    }
  }

  private static OwnAllocation allocation(Claim claim, int pid, Inventory inventory) {
    Allocation allocation = claim.job().allocation();
    if (allocation == null || (allocation.doubt() != null && !allocation.inferred())) {
      return OwnAllocation.unknown(claim.job().id());
    }
    return new OwnAllocation(
        claim.job().id(),
        allocation.source(),
        allocation.inferred() ? null : inventory.withIds(allocation.gpus()),
        allocation.count(),
        claim.members().stream()
            .noneMatch(member -> member.process().pid() == pid && !member.wholeAllocationDue()),
        allocation.exclusive());
  }
}
