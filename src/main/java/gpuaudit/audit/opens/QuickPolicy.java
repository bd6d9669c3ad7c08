package gpuaudit.audit.opens;

import gpuaudit.audit.reach.Decision;
import gpuaudit.audit.reach.NodeReach;
import gpuaudit.audit.reach.PlaceReach;
import gpuaudit.host.Deadline;
import gpuaudit.host.Host;
import gpuaudit.model.evidence.Cgroups;
import gpuaudit.model.evidence.Credentials;
import gpuaudit.model.evidence.Evidence;
import gpuaudit.model.evidence.Observation;
import gpuaudit.model.evidence.Place;
import gpuaudit.model.evidence.Probe;
import gpuaudit.model.evidence.ProbeMode;
import gpuaudit.model.snapshot.Snapshot;
import gpuaudit.node.cgroup.PolicyReader;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Reads the policy over a place that no probe has been in, at the moment of its attempt. A short
 * job's cgroup is gone before an audit could get there.
 */
final class QuickPolicy {
  private static final Duration FRESH = Duration.ofSeconds(2);
  private static final int MOST_KEPT = 256;

  private final Host host;
  private final Map<Cgroups, Read> recent = new HashMap<>();

  private record Read(Deadline stale, PlaceReach place) {}

  QuickPolicy(Host host) {
    this.host = host;
  }

  Decision on(OpenAttempt attempt, Snapshot snapshot) {
    Cgroups cgroups = snapshot.mounts().deciding(attempt.process());
    // The v1 cgroup of a process that has gone is unknown, and may have refused it.
    if (cgroups == null || (cgroups.v1() == null && snapshot.mounts().top(1).isPresent())) {
      return Decision.UNKNOWN;
    }
    recent.values().removeIf(read -> read.stale().passed());
    if (recent.size() >= MOST_KEPT && !recent.containsKey(cgroups)) {
      return Decision.UNKNOWN;
    }
    return recent
        .computeIfAbsent(cgroups, key -> new Read(Deadline.in(FRESH), read(cgroups, snapshot)))
        .place()
        .pastTheCgroups(attempt.node());
  }

  private PlaceReach read(Cgroups cgroups, Snapshot snapshot) {
    PolicyReader reader =
        new PolicyReader(host, snapshot.mounts(), List.of(cgroups), Deadline.in(FRESH));
    Observation seen =
        new Observation(
            new Place(null, "", false, null, "", Credentials.ROOT, cgroups, List.of()),
            reader.policiesOf(cgroups),
            Probe.without(Probe.Outcome.SKIPPED, "only its policy was read"));
    return new NodeReach(
            new Evidence(
                ProbeMode.NONE,
                snapshot.mounts().layout(),
                snapshot.inventory(),
                List.of(),
                List.of(),
                List.of(),
                List.of(seen),
                reader.programs(),
                List.of(),
                List.of(),
                List.of(),
                List.of()))
        .outsideJobs()
        .get(0);
  }
}
