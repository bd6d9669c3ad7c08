package gpuaudit.model.snapshot;

import gpuaudit.model.evidence.DeviceNode;
import gpuaudit.model.evidence.OwnDev;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Which processes have which nodes open. The kernel checks a policy only at open(), so a descriptor
 * outlives every rule.
 *
 * @param byThread node paths, by the thread id that was asked about
 * @param failure why the answer is not whole, if it isn't
 * @param ownDevs those of the watched threads that have a /dev of their own
 * @param gone the watched threads that ended before that could be seen
 * @param descriptors by thread and node, for the nodes whose use shows in fdinfo
 */
public record OpenNodes(
    Map<Integer, List<String>> byThread,
    @Nullable String failure,
    @Nullable List<Dev> ownDevs,
    @Nullable List<Integer> gone,
    @Nullable Map<Integer, Map<String, List<Integer>>> descriptors) {
  /** The nodes without which no process computes through CUDA, and through ROCm. */
  public static final String UVM = "/dev/nvidia-uvm";

  public static final String KFD = "/dev/kfd";

  /** How many of a process's descriptors of one node are listed. */
  public static final int MOST_DESCRIPTORS = 64;

  /** A /dev, and the threads that have it. */
  public record Dev(OwnDev dev, List<Integer> threads) {}

  public OpenNodes(Map<Integer, List<String>> byThread, @Nullable String failure) {
    this(byThread, failure, null, null, null);
  }

  /** Whether it says something about a process to have this node open. */
  public static boolean isSought(DeviceNode node) {
    return node.isPartOfAGpu() || node.path().equals(UVM) || node.path().equals(KFD);
  }

  /** NVIDIA's driver writes nothing to fdinfo, and a CUDA process has dozens of descriptors. */
  public static boolean hasFdinfo(String node) {
    return !node.contains("/nvidia") && !node.equals(KFD);
  }

  /** The nodes of GPUs and instances that a thread has open. */
  public List<String> gpuNodesOf(int thread) {
    List<String> all = byThread.get(thread);
    return all == null
        ? List.of()
        : all.stream().filter(node -> !node.equals(UVM) && !node.equals(KFD)).toList();
  }

  public Map<String, List<Integer>> descriptorsOf(int thread) {
    return descriptors == null ? Map.of() : descriptors.getOrDefault(thread, Map.of());
  }
}
