package gpuaudit.node.gpu;

import gpuaudit.host.Deadline;
import gpuaudit.host.Host;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.Inventory;
import gpuaudit.model.snapshot.ProcessTable;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;

/**
 * Adds what nvidia-smi knows of MIG to an inventory. That program is slow and wakes idle GPUs, so a
 * scan asks only when it must, and once for both its passes.
 */
public final class MigQuery {
  private volatile @Nullable NvidiaSmi answer;
  private List<String> emptyCards = List.of();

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
   * learns whether any of these is one, so that {@link #withoutEmptyCards} leaves it out.
   */
  public synchronized boolean findsEmptyCards(Host host, List<Gpu> suspects, Deadline deadline) {
    emptyCards =
        suspects.stream()
            .filter(
                gpu ->
                    gpu.isNvidia()
                        && gpu.mig() == null
                        && host.exists(Nvidia.instancesOf(gpu.minor())))
            .map(Gpu::pci)
            .filter(
                pci ->
                    ask(host, () -> host.processes(Set.of(), deadline), deadline)
                        .isMigWithoutInstances(pci))
            .toList();
    return !emptyCards.isEmpty();
  }

  public synchronized Inventory withoutEmptyCards(Inventory all) {
    Inventory left = all;
    for (String pci : emptyCards) {
      left = left.withholding(pci, Nvidia.NO_INSTANCE);
    }
    return left;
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
