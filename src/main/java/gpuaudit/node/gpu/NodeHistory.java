package gpuaudit.node.gpu;

import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.DeviceNode;
import gpuaudit.model.evidence.Diagnosis;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.GpuId;
import gpuaudit.model.evidence.Inventory;
import gpuaudit.model.evidence.Symptom;
import gpuaudit.model.snapshot.Claim;
import gpuaudit.model.snapshot.Proc;
import gpuaudit.model.snapshot.ProcessTable;
import gpuaudit.model.snapshot.SchedulerState;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Explains leaks by how the device nodes came about. A scheduler denies a GPU by the numbers that
 * its nodes have as the job starts, so a node that is made or remade later escapes the policy.
 * Pure.
 */
public final class NodeHistory {
  /** A process's start is known to a clock tick, and a file's time to another. */
  private static final long SLACK_MILLIS = 20;

  private NodeHistory() {}

  /** A setting that is wrong comes first, and the scheduler's guesses come after these. */
  public static SchedulerState explained(
      SchedulerState state, Inventory inventory, ProcessTable processes) {
    List<Diagnosis> more = new ArrayList<>();
    List<GpuId> stale =
        gpusWith(inventory, inventory.nodes().stream().filter(node -> node.staleMajor() != null));
    if (!stale.isEmpty()) {
      more.add(
          Diagnosis.of(state.facts().name(), Cause.STALE_DEVICE_NODE)
              .gpus(stale)
              .saying(
                  "Their nodes have a major from before the driver was reloaded. Any user can have"
                      + " nvidia-modprobe remake them with the new one, which the policy does not"
                      + " deny.",
                  "Remake the nodes after each load of the driver: `nvidia-modprobe -f FILE` for"
                      + " each access file under /proc/driver/nvidia/capabilities, or `nvidia-smi`."
                      + " Then restart the scheduler's node daemon, and requeue the job.")
              .explaining(Symptom.ANY_LEAK));
    }
    long newest =
        inventory.nodes().stream()
            .filter(DeviceNode::isPartOfAGpu)
            .mapToLong(NodeHistory::made)
            .max()
            .orElse(0);
    for (Claim claim : state.claims()) {
      long started =
          claim
              .processes()
              .min(Comparator.comparingLong(Proc::startTicks))
              .map(first -> processes.started(first).toEpochMilli() + SLACK_MILLIS)
              .orElse(newest);
      List<GpuId> younger =
          started >= newest
              ? List.of()
              : gpusWith(
                  inventory, inventory.nodes().stream().filter(node -> made(node) > started));
      if (!younger.isEmpty()) {
        more.add(
            Diagnosis.of(state.facts().name(), Cause.JOB_PREDATES_NODES)
                .gpus(younger)
                .jobs(List.of(claim.job().id()))
                .saying(
                    "The job is older than their device nodes, so its policy could not name them.",
                    "Make the nodes at boot, before the scheduler starts. For NVIDIA's, enable"
                        + " nvidia-persistenced or run `nvidia-smi` once. Then requeue the job.")
                .explaining(Symptom.ANY_LEAK));
      }
    }
    if (more.isEmpty()) {
      return state;
    }
    List<Diagnosis> all = new ArrayList<>(state.diagnoses());
    long known =
        all.stream().takeWhile(each -> !each.cause().equals(Cause.POLICY_NOT_APPLIED)).count();
    all.addAll((int) known, more);
    return state.diagnosing(all);
  }

  private static long made(DeviceNode node) {
    return Objects.requireNonNullElse(node.madeMillis(), 0L);
  }

  private static List<GpuId> gpusWith(Inventory inventory, Stream<DeviceNode> nodes) {
    Set<String> paths = nodes.map(DeviceNode::path).collect(Collectors.toSet());
    return Gpu.ids(inventory.gpusWhere(gpu -> !Collections.disjoint(paths, gpu.nodes())));
  }
}
