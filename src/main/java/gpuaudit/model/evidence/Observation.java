package gpuaudit.model.evidence;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What the policy says of a place, and what the kernel did there with the node's own /dev.
 *
 * @param ownDev null unless its processes have another /dev
 */
public record Observation(
    Place place, List<Policy> policies, Probe probe, @Nullable OwnDev ownDev) {
  public Observation(Place place, List<Policy> policies, Probe probe) {
    this(place, policies, probe, null);
  }
}
