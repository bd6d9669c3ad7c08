package gpuaudit.evidence;

import java.util.List;

/** What the policy says of a place, and what the kernel did there. */
public record Observation(Place place, List<Policy> policies, Probe probe) {}
