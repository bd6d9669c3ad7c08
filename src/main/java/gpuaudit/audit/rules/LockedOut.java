package gpuaudit.audit.rules;

import gpuaudit.audit.reach.Decision;
import gpuaudit.audit.reach.JobReach;
import gpuaudit.audit.reach.NodeReach;
import gpuaudit.audit.reach.PlaceReach;
import gpuaudit.model.evidence.Allocation;
import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.Diagnosis;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.Manager;
import gpuaudit.model.evidence.OwnDev;
import gpuaudit.model.evidence.Symptom;
import gpuaudit.model.finding.Finding;
import gpuaudit.model.finding.Rule;
import gpuaudit.text.Words;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/** {@code locked-out}: a job is refused a GPU that it was given, or a shared node that it needs. */
final class LockedOut {
  private static final Map<PlaceReach.Outcome, Reason> CAUSES =
      new EnumMap<>(
          Map.of(
              PlaceReach.Outcome.DENIED_BY_CGROUP,
              new Reason(
                  Cause.POLICY_DENIES,
                  "A device policy denies it.",
                  "Find what wrote or rewrote the policy; `gpu-audit explain` names the level that"
                      + " denies. A reload of systemd can do it, and so can a cgroup left from an"
                      + " earlier run of the job. Then requeue the job."),
              PlaceReach.Outcome.DENIED_BY_MODE,
              new Reason(
                  Cause.FILE_MODE_DENIES,
                  "File modes deny it.",
                  "Give the job's user or group access to these nodes, in the prolog or udev rule"
                      + " that sets their modes.")));

  private static final Reason MISSING =
      new Reason(
          Cause.DEVICE_NODE_MISSING,
          "No such node exists, and the driver is set to make none.",
          "Have a boot script make the nodes with mknod, with the numbers that `gpu-audit devices"
              + " --long` shows.");

  private static final Reason NOT_IN_DEV =
      new Reason(
          Cause.NODE_NOT_IN_DEV,
          "Its policy allows that, but it has a /dev of its own, which lacks it.",
          "Start the container with all of the job's GPUs and their shared nodes. Tasks that share"
              + " one container need a /dev with the GPUs of them all.");

  private static final Reason STALE =
      new Reason(
          Cause.NODE_STALE,
          "In its own /dev that name has a major from before the driver was reloaded.",
          "Restart the container. If it gets its nodes through CDI, run `nvidia-ctk cdi generate`"
              + " first.");

  private LockedOut() {}

  static List<Finding> findings(NodeReach facts) {
    List<Finding> findings = new ArrayList<>();
    for (JobReach job : facts.jobs()) {
      List<String> needed =
          job.given().stream().flatMap(gpu -> needs(job, gpu)).distinct().toList();
      List<String> due = needed.stream().filter(node -> !isItsOwnAffair(job, node)).toList();
      CAUSES.forEach(
          (refusal, general) -> {
            List<PlaceReach> places =
                job.placesWhere(
                    place ->
                        place.place().wholeAllocationDue()
                            && due.stream().anyMatch(node -> place.outcome(node) == refusal));
            List<String> nodes =
                due.stream()
                    .filter(
                        node -> places.stream().anyMatch(place -> place.outcome(node) == refusal))
                    .toList();
            if (!nodes.isEmpty()) {
              findings.add(finding(facts, job, places, nodes, general));
            }
          });
      findings.addAll(byOwnDev(facts, job, needed));
      findings.addAll(stranded(facts, job));
    }
    return findings;
  }

  /** It was given nothing, so only its scheduler knows what it lacks. */
  private static List<Finding> stranded(NodeReach facts, JobReach job) {
    return facts.evidence().diagnoses(Diagnosis.Stranded.class).stream()
        .filter(
            it ->
                it.jobs().contains(job.job().id()) && job.reached().stream().noneMatch(it::covers))
        .map(
            it ->
                Finding.of(Rule.LOCKED_OUT, it.cause())
                    .job(job.job())
                    .pids(NodeReach.pids(job.places()))
                    .gpus(facts.gpusWhere(it::covers))
                    .saying(Words.capital(job.job().title()) + " " + it.message(), it.fix()))
        .toList();
  }

  /** A system container has users of its own, and decides which of them get its GPUs. */
  private static boolean isItsOwnAffair(JobReach job, String node) {
    return Manager.runsContainers(job.job().scheduler())
        && job.places().stream().anyMatch(place -> place.outcome(node) == PlaceReach.Outcome.OPENS);
  }

  /**
   * The nodes of its GPUs that its own /dev lacks, where the cgroup and the modes would let it in.
   */
  private static List<Finding> byOwnDev(NodeReach facts, JobReach job, List<String> needed) {
    List<PlaceReach> inside = job.placesWhere(LockedOut::dependsOnItsDev);
    if (inside.isEmpty()) {
      return List.of();
    }
    Map<Reason, Set<String>> nodes = new LinkedHashMap<>();
    Map<Reason, Set<PlaceReach>> places = new HashMap<>();
    for (PlaceReach place : inside) {
      // A job may run a tool in a sandbox with no GPU, and a task may have only some of the GPUs.
      boolean stranded = isStranded(job, place);
      for (String node : needed) {
        boolean stale =
            place.ownNode(node).filter(own -> own.major() != place.node(node).major()).isPresent();
        boolean due =
            stranded
                || stale
                || (place.place().wholeAllocationDue()
                    && job.places().stream().allMatch(any -> any.lacks(node)));
        if (due
            && place.lacks(node)
            && !place.node(node).missing()
            && place.outcome(node) == PlaceReach.Outcome.OPENS) {
          Reason reason = stale ? STALE : NOT_IN_DEV;
          nodes.computeIfAbsent(reason, first -> new LinkedHashSet<>()).add(node);
          places.computeIfAbsent(reason, first -> new LinkedHashSet<>()).add(place);
        }
      }
    }
    List<Finding> findings = new ArrayList<>();
    nodes.forEach(
        (reason, lacking) -> {
          List<PlaceReach> where = List.copyOf(places.getOrDefault(reason, Set.of()));
          findings.add(finding(facts, job, where, List.copyOf(lacking), reason));
        });
    return findings;
  }

  /** Root can make its own nodes, so a /dev with no GPU's at all shows no mistake there. */
  private static boolean dependsOnItsDev(PlaceReach place) {
    OwnDev dev = place.seen().ownDev();
    return dev != null && !(dev.nodes().isEmpty() && place.place().credentials().uid() == 0);
  }

  /** Its /dev was made with GPUs, and has none of those that its cgroup allows. */
  private static boolean isStranded(JobReach job, PlaceReach place) {
    return job.given().stream().anyMatch(gpu -> !place.lacks(gpu.ownNode()))
        && job.given().stream()
            .noneMatch(
                gpu ->
                    place.reaches(gpu) == Decision.ALLOW
                        && gpu.nodes().stream().noneMatch(place::lacks));
  }

  private static Stream<String> needs(JobReach job, Gpu gpu) {
    Allocation allocation = job.job().allocation();
    boolean allDue = allocation != null && allocation.sharedNodesDue();
    // Whoever put a shared node into its /dev meant it to have that one.
    return Stream.concat(
        gpu.nodes().stream(),
        gpu.sharedNodes().stream()
            .filter(
                node ->
                    allDue
                        || job.places().stream()
                            .anyMatch(place -> place.ownNode(node).isPresent())));
  }

  private static Finding finding(
      NodeReach facts, JobReach job, List<PlaceReach> places, List<String> nodes, Reason general) {
    List<Gpu> gpus =
        job.given().stream().filter(gpu -> needs(job, gpu).anyMatch(nodes::contains)).toList();
    PlaceReach first = places.get(0);
    Reason reason;
    if (nodes.stream().allMatch(node -> first.node(node).cannotBeMade())) {
      reason = MISSING;
    } else if (general.equals(STALE)
        || general.equals(NOT_IN_DEV)
        || (general.cause().equals(Cause.FILE_MODE_DENIES) && first.seen().ownDev() != null)) {
      reason = general;
    } else {
      reason = Reason.of(facts, job.job(), Symptom.LOCKED_OUT, gpus.get(0), general);
    }
    return Finding.of(Rule.LOCKED_OUT, reason.cause())
        .job(job.job())
        .pids(NodeReach.pids(places))
        .gpus(gpus)
        .nodes(nodes)
        .evidence(Witness.ofRefusal(places, nodes))
        .saying(
            Words.sentences(
                "%s was given %s but can't open %s."
                    .formatted(
                        Words.capital(job.job().title()), Gpu.describe(gpus), Words.some(nodes, 3)),
                reason.message()),
            reason.fix());
  }
}
