package gpuaudit.model.snapshot;

import gpuaudit.model.evidence.Gpu;
import java.util.List;
import java.util.Map;

/**
 * A process that has a GPU open, as it is put to the driver.
 *
 * @param nodes all that it has open, the shared ones too
 * @param descriptors by node, for the nodes whose use shows in fdinfo
 * @param wanted a verdict, or whoever runs the audit, needs to know whether it computes
 * @param presumed it is taken to be the site's until it does
 * @param monitor it stays excused if the driver gives no answer
 */
public record Opener(
    Proc process,
    List<String> nodes,
    Map<String, List<Integer>> descriptors,
    boolean wanted,
    boolean presumed,
    boolean monitor) {

  public int pid() {
    return process.pid();
  }

  /** Whether it has the GPU open, or the card of the instance. */
  public boolean holds(Gpu gpu) {
    return nodes.contains(gpu.cardNode()) || gpu.hasCardAmong(nodes);
  }
}
