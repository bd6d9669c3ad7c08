package gpuaudit.node.gpu;

import gpuaudit.host.Deadline;
import gpuaudit.host.Host;
import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.Evidence;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.Inventory;
import gpuaudit.model.evidence.ProbeMode;
import gpuaudit.model.evidence.Problem;
import gpuaudit.model.snapshot.ProcessTable;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Adds what nvidia-smi knows of MIG to an inventory. That program is slow and wakes idle GPUs, so a
 * scan asks only when it must, and once for both its passes.
 */
public final class MigQuery {
  private volatile @Nullable NvidiaSmi answer;
  private List<String> emptyCards = List.of();
  private List<Gpu> unasked = List.of();

  /** The same inventory, with each instance's UUID and profile where those can be learned. */
  public Inventory named(Host host, Inventory plain, ProcessTable processes, Deadline deadline) {
    if (plain.migCount() > 0) {
      ask(host, () -> processes, deadline);
    }
    return withKnownNames(plain);
  }

  /** The same without asking: it has names only if something has needed them. */
  public Inventory withKnownNames(Inventory plain) {
    NvidiaSmi smi = answer;
    if (smi == null) {
      return plain;
    }
    return new Inventory(
        plain.driver(),
        plain.gpus().stream()
            .map(
                gpu -> {
                  Gpu.Mig mig = gpu.mig();
                  return mig == null ? gpu : gpu.with(smi.instance(gpu.pci(), mig.gi(), mig.ci()));
                })
            .toList(),
        plain.nodes(),
        plain.unavailable(),
        plain.unaudited());
  }

  /**
   * In the driver's files, a card in MIG mode without a GPU instance looks like a whole GPU. This
   * learns whether any of these is one, so that {@link #withoutEmptyCards} leaves it out. Asking
   * boots the idle cards, so an audit that may wake none leaves an idle suspect in doubt.
   */
  public synchronized boolean findsEmptyCards(
      Host host, List<Gpu> suspects, Evidence seen, Deadline deadline) {
    List<Gpu> splittable =
        suspects.stream()
            .filter(
                gpu ->
                    gpu.isNvidia()
                        && gpu.mig() == null
                        && Host.ifKnown(() -> host.stat(Nvidia.instancesOf(gpu.minor())))
                            .isPresent())
            .toList();
    if (splittable.isEmpty()) {
      return false;
    }
    Set<String> held =
        seen.holders().stream()
            .flatMap(holder -> holder.nodes().stream())
            .collect(Collectors.toSet());
    if (seen.probe() == ProbeMode.OPEN
        || seen.inventory().migCount() > 0
        || seen.inventory().gpus().stream().allMatch(gpu -> held.contains(gpu.cardNode()))) {
      emptyCards =
          splittable.stream()
              .map(Gpu::pci)
              .filter(
                  pci ->
                      ask(host, () -> host.processes(Set.of(), deadline), deadline)
                          .isMigWithoutInstances(pci))
              .toList();
    } else if (Host.ifKnown(() -> host.find("nvidia-smi", List.of())).isPresent()) {
      unasked = splittable.stream().filter(gpu -> !held.contains(gpu.cardNode())).toList();
    }
    return !emptyCards.isEmpty() || !unasked.isEmpty();
  }

  public synchronized Inventory withoutEmptyCards(Inventory all) {
    Inventory left = all;
    for (String pci : emptyCards) {
      left = left.withholding(pci, Nvidia.NO_INSTANCE);
    }
    for (Gpu card : unasked) {
      left = left.withholding(card.pci(), "idle, and may be in MIG mode with no instance");
    }
    return left;
  }

  /** Why some cards were left out that may be whole GPUs. */
  public synchronized Optional<Problem> doubt() {
    if (unasked.isEmpty()) {
      return Optional.empty();
    }
    return Optional.of(
        Problem.onNode(
            Cause.REACH_UNKNOWN,
            "Jobs are not kept from "
                + Gpu.describe(unasked)
                + ". That is a leak unless MIG is on there with no instance, which only"
                + " waking the GPUs can tell.",
            "Run `gpu-audit scan`, which asks nvidia-smi. With nvidia-persistenced running,"
                + " every audit can."));
  }

  private synchronized NvidiaSmi ask(
      Host host, Callable<ProcessTable> processes, Deadline deadline) {
    NvidiaSmi smi = answer;
    if (smi == null) {
      smi = NvidiaSmi.ask(host, processes, deadline);
      answer = smi;
    }
    return smi;
  }
}
