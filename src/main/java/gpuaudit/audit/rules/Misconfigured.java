package gpuaudit.audit.rules;

import gpuaudit.audit.reach.NodeReach;
import gpuaudit.audit.reach.PlaceReach;
import gpuaudit.model.evidence.DeviceNode;
import gpuaudit.model.evidence.Diagnosis;
import gpuaudit.model.evidence.FileMode;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.finding.Finding;
import gpuaudit.model.finding.Rule;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** {@code misconfigured}: the settings would let a job leak, and no running job shows it yet. */
final class Misconfigured {
  private Misconfigured() {}

  static List<Finding> findings(NodeReach facts) {
    List<Finding> findings = new ArrayList<>();
    for (Diagnosis fault :
        Stream.of(unshownFaults(facts).stream(), notLoaded(facts), forecasts(facts))
            .<Diagnosis>flatMap(Function.identity())
            .toList()) {
      List<Gpu> open =
          facts.gpus().stream()
              .filter(
                  gpu ->
                      fault.covers(gpu)
                          && gpu.nodes().stream()
                              .flatMap(path -> facts.evidence().inventory().node(path).stream())
                              .noneMatch(node -> isGuardedByMode(facts, node)))
              .toList();
      if (!open.isEmpty()) {
        findings.add(
            Finding.of(Rule.MISCONFIGURED, fault.cause())
                .gpus(open)
                .nodes(NodeReach.nodesOf(open))
                .saying(fault.message() + " No running job shows it yet.", fault.fix()));
      }
    }
    return findings;
  }

  /** One for each message, whichever engines and jobs it comes from. */
  private static Stream<Diagnosis> forecasts(NodeReach facts) {
    List<Diagnosis.Forecast> all =
        facts.evidence().diagnoses(Diagnosis.Forecast.class).stream()
            .filter(forecast -> forecast.jobs().stream().allMatch(id -> facts.job(id).isPresent()))
            .toList();
    if (all.isEmpty()) {
      return Stream.empty();
    }
    List<Finding> lockOuts = LockedOut.findings(facts);
    List<Finding> shown =
        Stream.concat(GpuLeak.findings(facts).stream(), lockOuts.stream()).toList();
    return all.stream()
        .filter(forecast -> shown.stream().noneMatch(it -> it.cause().equals(forecast.cause())))
        .filter(forecast -> lockOuts.stream().noneMatch(it -> forecast.jobs().contains(it.job())))
        .collect(Collectors.groupingBy(Diagnosis::message, LinkedHashMap::new, Collectors.toList()))
        .values()
        .stream()
        .map(
            alike ->
                Diagnosis.of(alike.get(0).scheduler(), alike.get(0).cause())
                    .gpus(
                        facts.gpus().stream()
                            .filter(
                                gpu -> alike.stream().anyMatch(forecast -> forecast.covers(gpu)))
                            .map(Gpu::id)
                            .toList())
                    .saying(alike.get(0).message(), alike.get(0).fix())
                    .fault());
  }

  /** A job that the daemon has started settles it, by being confined or by leaking. */
  private static Stream<Diagnosis.NotLoaded> notLoaded(NodeReach facts) {
    return facts.evidence().diagnoses(Diagnosis.NotLoaded.class).stream()
        .filter(
            diagnosis ->
                diagnosis.jobs().stream()
                    .flatMap(id -> facts.job(id).stream())
                    .noneMatch(
                        job ->
                            job.places().stream().anyMatch(PlaceReach::deniesAnyGpu)
                                || !job.leaked().isEmpty()));
  }

  static List<Diagnosis.Fault> unshownFaults(NodeReach facts) {
    return facts.evidence().diagnoses(Diagnosis.Fault.class).stream()
        .filter(fault -> !GpuLeak.shows(facts, fault) && !SharedGpu.shows(facts, fault))
        .toList();
  }

  /**
   * Isolation by owner, group or ACL is isolation, whatever the scheduler does. A group that every
   * GPU has, such as "video", tells no job from another unless a job is seen to be refused.
   */
  static boolean isGuardedByMode(NodeReach facts, DeviceNode node) {
    FileMode mode = node.mode();
    if (mode.opensToOthers()) {
      return false;
    }
    List<DeviceNode> peers =
        facts.evidence().inventory().nodes().stream()
            .filter(other -> other.role() == node.role())
            .toList();
    boolean commonGroup =
        mode.opensToGroup()
            && mode.gid() != 0
            && peers.stream().allMatch(other -> other.mode().gid() == mode.gid());
    return !commonGroup
        || facts.jobs().stream()
            .flatMap(job -> job.places().stream())
            .anyMatch(
                place ->
                    peers.stream()
                        .anyMatch(
                            other ->
                                place.outcome(other.path()) == PlaceReach.Outcome.DENIED_BY_MODE));
  }
}
