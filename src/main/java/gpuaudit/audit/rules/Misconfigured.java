package gpuaudit.audit.rules;

import gpuaudit.audit.reach.NodeReach;
import gpuaudit.audit.reach.PlaceReach;
import gpuaudit.model.evidence.DeviceNode;
import gpuaudit.model.evidence.Diagnosis;
import gpuaudit.model.evidence.FileMode;
import gpuaudit.model.evidence.Fix;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.GpuId;
import gpuaudit.model.finding.Finding;
import gpuaudit.model.finding.Rule;
import gpuaudit.model.finding.Severity;
import gpuaudit.text.Lists;
import gpuaudit.text.Words;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** {@code misconfigured}: the settings would let a job leak, and no running job shows it yet. */
final class Misconfigured {
  private Misconfigured() {}

  static List<Finding> findings(NodeReach facts) {
    Stream<Finding> certain =
        Stream.of(
                unshownFaults(facts).stream(),
                notLoaded(facts),
                forecasts(facts, Diagnosis.Forecast.class))
            .<Diagnosis>flatMap(Function.identity())
            .flatMap(fault -> finding(facts, fault).stream());
    Stream<Finding> possible =
        forecasts(facts, Diagnosis.Possibility.class)
            .flatMap(fault -> finding(facts, fault).stream())
            .map(finding -> finding.ranked(Severity.INFO, null));
    return Stream.concat(certain, possible).toList();
  }

  private static Optional<Finding> finding(NodeReach facts, Diagnosis fault) {
    List<Gpu> open = facts.gpusWhere(gpu -> fault.covers(gpu) && closedNodes(facts, gpu).isEmpty());
    if (open.isEmpty()) {
      return Optional.empty();
    }
    // A job may show the fault under another rule or cause.
    boolean shown =
        facts.jobs().stream()
                .anyMatch(
                    job ->
                        job.leaked().stream().anyMatch(open::contains)
                            || !SharedGpu.rivals(facts, job).isEmpty())
            || !LockedOut.findings(facts).isEmpty();
    return Optional.of(
        Finding.of(Rule.MISCONFIGURED, fault.cause())
            .gpus(open)
            .nodes(NodeReach.nodesOf(open))
            .saying(
                Words.sentences(fault.message(), shown ? "" : "No running job shows it yet."),
                fault.fix()));
  }

  /** One for each message, whichever engines and jobs it comes from. */
  private static Stream<Diagnosis> forecasts(NodeReach facts, Class<? extends Diagnosis> kind) {
    List<Diagnosis> all =
        facts.evidence().diagnoses().stream()
            .filter(kind::isInstance)
            .filter(forecast -> forecast.jobs().stream().allMatch(id -> facts.job(id).isPresent()))
            .toList();
    if (all.isEmpty()) {
      return Stream.empty();
    }
    List<Finding> lockOuts = LockedOut.findings(facts);
    List<Finding> shown = Lists.concat(GpuLeak.findings(facts), lockOuts);
    return all.stream()
        .filter(forecast -> shown.stream().noneMatch(it -> it.cause().equals(forecast.cause())))
        .filter(forecast -> lockOuts.stream().noneMatch(it -> forecast.jobs().contains(it.job())))
        .collect(Collectors.groupingBy(Diagnosis::message, LinkedHashMap::new, Collectors.toList()))
        .values()
        .stream()
        .map(alike -> merged(facts, alike));
  }

  private static Diagnosis merged(NodeReach facts, List<Diagnosis> alike) {
    Diagnosis first = alike.get(0);
    List<GpuId> gpus =
        Gpu.ids(facts.gpusWhere(gpu -> alike.stream().anyMatch(forecast -> forecast.covers(gpu))));
    Fix fix = alike.stream().map(Diagnosis::fix).reduce(Fix.NONE, Fix::then);
    return Diagnosis.of(first.scheduler(), first.cause())
        .gpus(gpus)
        .saying(first.message(), fix)
        .fault();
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

  /** Those of its nodes whose modes keep jobs apart. */
  static List<DeviceNode> closedNodes(NodeReach facts, Gpu gpu) {
    return gpu.nodes().stream()
        .flatMap(path -> facts.evidence().inventory().node(path).stream())
        .filter(node -> isGuardedByMode(facts, node))
        .toList();
  }

  /**
   * Isolation by owner, group or ACL is isolation, whatever the scheduler does. A group that every
   * GPU has, such as "video", tells no job from another unless a job is seen to be refused.
   */
  private static boolean isGuardedByMode(NodeReach facts, DeviceNode node) {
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
