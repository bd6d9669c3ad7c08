package gpuaudit.host;

import gpuaudit.model.evidence.Credentials;
import gpuaudit.model.evidence.DeviceNode;
import java.util.List;
import java.util.Set;

/**
 * Where the probe is to go, and what it tries there.
 *
 * @param outside a cgroup directory, for each hierarchy, that belongs to no job
 * @param awake the nodes whose open() would wake no GPU
 */
public record ProbeRequest(
    List<DeviceNode> nodes, List<String> outside, List<Visit> visits, Set<String> awake) {
  public ProbeRequest(List<DeviceNode> nodes, List<String> outside, List<Visit> visits) {
    this(nodes, outside, visits, Set.of());
  }

  /**
   * One stay in a place.
   *
   * @param directories the cgroup to join in each hierarchy
   * @param hasRoom a few pages charged there would reach no memory limit
   */
  public record Visit(
      Credentials credentials, List<String> directories, boolean mayOpen, boolean hasRoom) {}

  public ProbeRequest visiting(List<Visit> others) {
    return new ProbeRequest(nodes, outside, others, awake);
  }
}
