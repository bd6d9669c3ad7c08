package gpuaudit.audit.rules;

import gpuaudit.audit.reach.Decision;
import gpuaudit.audit.reach.NodeReach;
import gpuaudit.audit.reach.PlaceReach;
import gpuaudit.model.evidence.Basis;
import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.Fix;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.Holder;
import gpuaudit.model.evidence.Manager;
import gpuaudit.model.evidence.ProcessClass;
import gpuaudit.model.evidence.ProcessGroup;
import gpuaudit.model.finding.Finding;
import gpuaudit.model.finding.Rule;
import gpuaudit.model.settings.Settings;
import gpuaudit.text.Lists;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/** {@code unverified}: a pod, a container or a job that nothing can name has a GPU within reach. */
final class Unattributed {
  private Unattributed() {}

  static List<Finding> findings(NodeReach facts) {
    return Lists.grouped(
            facts.evidence().processes(ProcessClass.UNATTRIBUTED),
            group -> group.classification().subject())
        .values()
        .stream()
        .flatMap(groups -> finding(facts, groups).stream())
        .toList();
  }

  private static Optional<Finding> finding(NodeReach facts, List<ProcessGroup> groups) {
    Set<Integer> pids =
        groups.stream().flatMap(group -> group.pids().stream()).collect(Collectors.toSet());
    List<PlaceReach> places =
        facts.outsideJobs().stream()
            .filter(place -> pids.contains(place.place().pids().get(0)))
            .toList();
    List<Holder> holders =
        facts.evidence().holders().stream()
            .filter(holder -> pids.contains(holder.pid()))
            .filter(holder -> !facts.gpusBehind(holder.nodes()).isEmpty())
            .toList();
    List<Gpu> held = facts.gpusBehind(Holder.nodesOf(holders));
    List<Gpu> reached = OutsideJob.reached(facts, places);
    List<Gpu> gpus =
        facts.gpusWhere(
            gpu ->
                held.contains(gpu)
                    || places.stream().anyMatch(place -> place.reaches(gpu) != Decision.DENY));
    if (gpus.isEmpty()) {
      return Optional.empty();
    }
    // A container's first process is its init, which seldom is the one that matters.
    List<Integer> culprits =
        holders.isEmpty()
            ? NodeReach.pids(
                places.stream()
                    .filter(
                        place -> gpus.stream().anyMatch(gpu -> place.reaches(gpu) != Decision.DENY))
                    .toList())
            : holders.stream().map(Holder::pid).toList();
    int pid = culprits.get(0);
    ProcessGroup first =
        groups.stream().filter(group -> group.pids().contains(pid)).findFirst().orElseThrow();
    Basis basis = first.classification().basis();
    Optional<Manager.Task> task =
        Manager.taskAt(String.valueOf(first.classification().subject()))
            .filter(found -> basis != Basis.ROOTLESS_CONTAINER);
    String access =
        !held.isEmpty()
            ? "has " + Gpu.describe(held) + " open"
            : reached.isEmpty()
                ? "may be able to open " + Gpu.describe(gpus)
                : "can open " + Gpu.describe(reached);
    return Optional.of(
        Finding.of(Rule.UNVERIFIED, Cause.UNATTRIBUTED)
            .user(first.user())
            .pids(culprits)
            .gpus(gpus)
            .nodes(NodeReach.nodesOf(gpus))
            .evidence(Witness.of(places, NodeReach.nodesOf(gpus)))
            .exposes(facts.ownersOf(held, null))
            .saying(
                "Process %s of user %s, in %s, %s, and nothing says what it was given. It %s."
                    .formatted(
                        pid,
                        first.user(),
                        first.classification().subject(),
                        access,
                        task.map(Unattributed::story).orElse(basis.story())),
                task.map(Unattributed::fix)
                    .orElseGet(() -> Fix.of(fix(basis)).then(Outsider.exemption(facts, pid)))));
  }

  private static String story(Manager.Task task) {
    Manager manager = task.manager();
    return "is in %s's %s%s"
        .formatted(manager.title(), manager.setup() == null ? "task " : "container ", task.id());
  }

  private static Fix fix(Manager.Task task) {
    return Fix.of(task.manager().advice())
        .then(
            Settings.Exempt.advice(
                Settings.Exempt.line("cgroups", String.valueOf(task.lastingCgroup()))));
  }

  private static String fix(Basis basis) {
    return basis == Basis.ROOTLESS_CONTAINER
        ? "Run the container as root's engine does, with a device policy, or deny the GPUs to"
            + " user.slice."
        : "Run gpu-audit where the scheduler's or the engine's daemon runs, or declare the GPUs in"
            + " /run/gpu-audit/allocations.";
  }
}
