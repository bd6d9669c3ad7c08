package gpuaudit.command.accept;

import gpuaudit.host.Deadline;
import gpuaudit.host.Host;
import gpuaudit.host.live.Waker;
import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.DeviceNode;
import gpuaudit.model.evidence.Errno;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.Inventory;
import gpuaudit.model.finding.Rule;
import gpuaudit.model.finding.Status;
import gpuaudit.model.report.Report;
import gpuaudit.text.Errors;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Whether the node's GPUs are all there and all start. Canaries are no use before that. */
final class Hardware implements AutoCloseable {
  /** A healthy GPU boots in a few seconds, and one with much memory to clear in tens. */
  private static final Duration PATIENCE = Duration.ofMinutes(2);

  private final Inventory inventory;
  private final List<String> nodes;
  private final Set<String> answered = new HashSet<>();
  private @Nullable Waker waker;

  Hardware(Inventory inventory) {
    this.inventory = inventory;
    // An accelerator that admits one opener is left to the canary that is given it.
    nodes =
        inventory.gpus().stream()
            .map(Gpu::cardNode)
            .distinct()
            .filter(path -> inventory.node(path).filter(DeviceNode::safeToOpen).isPresent())
            .toList();
  }

  /** A node that lacks a GPU, or has a sick one, fails even if its scheduler has drained it. */
  static Optional<CaseResult> miscount(Report scan) {
    return scan.findings().stream()
        .filter(finding -> finding.status() != Status.OK)
        .filter(
            finding ->
                finding.rule() == Rule.GPU_COUNT || finding.cause().equals(Cause.GPU_UNAVAILABLE))
        .findFirst()
        .map(finding -> CaseResult.failed(finding.cause(), finding.message()));
  }

  /**
   * Wakes each GPU in turn, and keeps it awake until {@link #close}. Returns the failure, if any.
   */
  Optional<CaseResult> wake(Host host, Deadline deadline, Consumer<String> progress)
      throws IOException {
    if (nodes.isEmpty()) {
      return Optional.empty();
    }
    progress.accept("waking the GPUs, one at a time");
    Waker opener = new Waker(host, nodes);
    waker = opener;
    List<String> failures = new ArrayList<>();
    for (String node : nodes) {
      try {
        Errno result = opener.next(deadline.atMost(PATIENCE));
        if (result.equals(Errno.OK)) {
          answered.add(node);
        }
        // The first three come from the kernel, before any driver has had a say.
        if (!List.of(Errno.EPERM, Errno.EACCES, Errno.ENXIO, Errno.OK).contains(result)) {
          failures.add("The driver refuses " + title(node) + " with " + result + ".");
        }
      } catch (IOException e) {
        failures.add(
            "The driver does not answer for " + title(node) + ": " + Errors.reason(e) + ".");
        break;
      }
    }
    return failures.isEmpty()
        ? Optional.empty()
        : Optional.of(
            CaseResult.failed(
                Cause.DRIVER_REFUSES,
                String.join(" ", failures) + " Look for the reason in dmesg."));
  }

  private String title(String node) {
    return "GPU " + inventory.named(node).get(0).index() + " (" + node + ")";
  }

  /** Those that no driver has been seen to start. */
  List<Gpu> notStarted(List<CanaryRun> runs) {
    return inventory.gpusWhere(
        gpu ->
            !answered.contains(gpu.cardNode())
                && runs.stream().noneMatch(run -> run.opened(gpu.cardNode())));
  }

  @Override
  public void close() {
    if (waker != null) {
      waker.close();
      waker = null;
    }
  }
}
