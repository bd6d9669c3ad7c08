package gpuaudit.rules;

import gpuaudit.evidence.Basis;
import gpuaudit.evidence.Cause;
import gpuaudit.evidence.Gpu;
import gpuaudit.evidence.ProcessClass;
import gpuaudit.evidence.ProcessGroup;
import gpuaudit.findings.Finding;
import gpuaudit.findings.Rule;
import gpuaudit.reach.Answer;
import gpuaudit.reach.NodeReach;
import gpuaudit.reach.PlaceReach;
import gpuaudit.text.Words;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/** {@code unverified}: a pod, a container or a job that nothing can name has a GPU within reach. */
final class Unattributed {
  private Unattributed() {}

  static List<Finding> findings(NodeReach facts) {
    Map<String, List<ProcessGroup>> byCgroup = new LinkedHashMap<>();
    for (ProcessGroup group : facts.evidence().processes()) {
      if (group.classification().kind() == ProcessClass.UNATTRIBUTED) {
        byCgroup
            .computeIfAbsent(
                String.valueOf(group.classification().subject()), top -> new ArrayList<>())
            .add(group);
      }
    }
    return byCgroup.values().stream().flatMap(groups -> finding(facts, groups).stream()).toList();
  }

  private static Optional<Finding> finding(NodeReach facts, List<ProcessGroup> groups) {
    Set<Integer> pids =
        groups.stream().flatMap(group -> group.pids().stream()).collect(Collectors.toSet());
    List<PlaceReach> places =
        facts.outsideJobs().stream()
            .filter(place -> pids.contains(place.place().pids().get(0)))
            .toList();
    List<Gpu> held =
        facts.gpusBehind(
            facts.evidence().holders().stream()
                .filter(holder -> pids.contains(holder.pid()))
                .flatMap(holder -> holder.nodes().stream())
                .toList());
    List<Gpu> reached = OutsideJob.reached(facts, places);
    List<Gpu> gpus =
        facts.gpus().stream()
            .filter(
                gpu ->
                    held.contains(gpu)
                        || places.stream().anyMatch(place -> place.reaches(gpu) != Answer.DENY))
            .toList();
    if (gpus.isEmpty()) {
      return Optional.empty();
    }
    ProcessGroup first = groups.get(0);
    Basis basis = first.classification().basis();
    String access =
        !held.isEmpty()
            ? "has " + Gpu.describe(held) + " open"
            : reached.isEmpty()
                ? "may be able to open " + Gpu.describe(gpus)
                : "can open " + Gpu.describe(reached);
    return Optional.of(
        Finding.of(Rule.UNVERIFIED, Cause.UNATTRIBUTED)
            .user(first.user())
            .pids(pids)
            .gpus(gpus)
            .nodes(NodeReach.nodesOf(gpus))
            .evidence(Witness.of(places, NodeReach.nodesOf(gpus)))
            .exposes(facts.ownersOf(held, null))
            .saying(
                "Process "
                    + first.pids().get(0)
                    + " of user "
                    + first.user()
                    + ", in "
                    + first.classification().subject()
                    + ", "
                    + access
                    + ", and nothing says what it was given. It "
                    + basis.story()
                    + ".",
                Words.sentences(fix(basis), Outsider.exemption(facts, first.pids().get(0)))));
  }

  private static String fix(Basis basis) {
    return basis == Basis.ROOTLESS_CONTAINER
        ? "Run the container as root's engine does, with a device policy, or deny the GPUs to"
            + " user.slice."
        : "Run gpu-audit where the scheduler's or the engine's daemon runs, or declare the GPUs in"
            + " /run/gpu-audit/allocations.";
  }
}
