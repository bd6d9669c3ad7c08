package gpuaudit.audit.rules;

import gpuaudit.audit.reach.Decision;
import gpuaudit.audit.reach.JobReach;
import gpuaudit.audit.reach.NodeReach;
import gpuaudit.audit.reach.PlaceReach;
import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.DeviceNode;
import gpuaudit.model.evidence.Diagnosis;
import gpuaudit.model.evidence.Fix;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.Job;
import gpuaudit.model.finding.Finding;
import gpuaudit.model.finding.Rule;
import gpuaudit.text.Words;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** {@code side-door}: nodes that alone give no compute, but reach past a job's own GPUs. */
final class SideDoor {
  private SideDoor() {}

  static List<Finding> findings(NodeReach facts) {
    List<Finding> findings = new ArrayList<>();
    List<Gpu> withDoors = facts.gpusWhere(gpu -> !gpu.sideDoors().isEmpty());
    List<String> channels = facts.nodes(DeviceNode.Role.IMEX_CHANNEL);
    for (JobReach job : facts.jobs()) {
      if (!withDoors.isEmpty()) {
        drmNodes(withDoors, job).ifPresent(findings::add);
      }
      if (!channels.isEmpty()) {
        imexChannels(facts, channels, job).ifPresent(findings::add);
      }
    }
    for (Diagnosis door : facts.evidence().diagnoses(Diagnosis.OtherWayIn.class)) {
      for (JobReach job : door.jobs().stream().flatMap(id -> facts.job(id).stream()).toList()) {
        findings.add(
            Finding.of(Rule.SIDE_DOOR, door.cause())
                .job(job.job())
                .pids(NodeReach.pids(job.places()))
                .saying(Words.capital(job.job().title()) + " " + door.message(), door.fix()));
      }
    }
    return findings;
  }

  private static Optional<Finding> drmNodes(List<Gpu> withDoors, JobReach job) {
    // A card is the job's if any instance on it is, and a leak of the card says more than this.
    Set<String> excused =
        Stream.concat(job.given().stream(), job.leaked().stream())
            .map(Gpu::pci)
            .collect(Collectors.toSet());
    Predicate<String> opens = node -> opens(job, node);
    List<Gpu> gpus =
        withDoors.stream()
            .filter(
                gpu ->
                    job.isForeign(gpu)
                        && !excused.contains(gpu.pci())
                        && gpu.sideDoors().stream().anyMatch(opens))
            .toList();
    List<String> nodes =
        gpus.stream().flatMap(gpu -> gpu.sideDoors().stream()).distinct().filter(opens).toList();
    return nodes.isEmpty()
        ? Optional.empty()
        : Optional.of(
            about(job, Cause.DRM_NODE_OPEN, nodes)
                .gpus(gpus)
                .saying(
                    Words.capital(job.job().title())
                        + " can open the DRM nodes of "
                        + Gpu.describe(gpus)
                        + ", which it was not given. The compute runtimes do not use them.",
                    "Stock nodes have this. To close it, make the nodes root's alone with a udev"
                        + " rule"
                        + (gpus.get(0).isNvidia() ? ", or keep nvidia-drm from loading." : ".")));
  }

  private static Optional<Finding> imexChannels(NodeReach facts, List<String> all, JobReach job) {
    List<String> channels = all.stream().filter(node -> opens(job, node)).toList();
    if (channels.isEmpty()) {
      return Optional.empty();
    }
    List<JobReach> others =
        facts.jobs().stream()
            .filter(
                other ->
                    !other.job().user().equals(job.job().user())
                        && channels.stream().anyMatch(node -> opens(other, node)))
            .toList();
    List<String> nodes =
        channels.stream()
            .filter(node -> others.stream().anyMatch(other -> opens(other, node)))
            .toList();
    List<Job> exposed = others.stream().map(JobReach::job).toList();
    return nodes.isEmpty()
        ? Optional.empty()
        : Optional.of(
            about(job, Cause.IMEX_CHANNEL_SHARED, nodes)
                .exposes(exposed)
                .saying(
                    Words.capital(job.job().title())
                        + " can open the same IMEX channel as "
                        + Witness.titles(exposed)
                        + ", and holders of one channel can share GPU memory.",
                    facts
                        .evidence()
                        .adviceOn(Cause.IMEX_CHANNEL_SHARED)
                        .orElse(Fix.of("Give each job a channel of its own."))
                        .then("Set NVreg_CreateImexChannel0=0.")));
  }

  private static boolean opens(JobReach job, String node) {
    return job.places().stream().anyMatch(place -> place.reaches(node) == Decision.ALLOW);
  }

  private static Finding.Builder about(JobReach job, Cause cause, List<String> nodes) {
    List<PlaceReach> places =
        job.placesWhere(
            place -> nodes.stream().anyMatch(node -> place.reaches(node) == Decision.ALLOW));
    return Finding.of(Rule.SIDE_DOOR, cause)
        .job(job.job())
        .pids(NodeReach.pids(places))
        .nodes(nodes)
        .evidence(Witness.of(places, nodes));
  }
}
