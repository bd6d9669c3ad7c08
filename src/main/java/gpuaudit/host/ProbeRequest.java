package gpuaudit.host;

import gpuaudit.evidence.Credentials;
import gpuaudit.evidence.DeviceNode;
import java.util.List;

/**
 * Where the probe is to go, and what it tries there.
 *
 * @param outside a cgroup directory, for each hierarchy, that belongs to no job
 */
public record ProbeRequest(List<DeviceNode> nodes, List<String> outside, List<Visit> visits) {
  /**
   * One stay in a place.
   *
   * @param directories the cgroup to join in each hierarchy
   * @param hasRoom a few pages charged there would reach no memory limit
   */
  public record Visit(
      Credentials credentials, List<String> directories, boolean mayOpen, boolean hasRoom) {}

  public ProbeRequest visiting(List<Visit> others) {
    return new ProbeRequest(nodes, outside, others);
  }
}
