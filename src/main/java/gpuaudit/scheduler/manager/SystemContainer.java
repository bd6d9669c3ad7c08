package gpuaudit.scheduler.manager;

import gpuaudit.model.evidence.Allocation;
import gpuaudit.model.evidence.Basis;
import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.Cgroups;
import gpuaudit.model.evidence.DeviceNode;
import gpuaudit.model.evidence.Diagnosis;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.Inventory;
import gpuaudit.model.evidence.Job;
import gpuaudit.model.evidence.JobId;
import gpuaudit.model.evidence.Manager;
import gpuaudit.model.evidence.Symptom;
import gpuaudit.model.snapshot.Claim;
import gpuaudit.model.snapshot.Proc;
import gpuaudit.model.snapshot.Workload;
import gpuaudit.scheduler.GpuNames;
import gpuaudit.scheduler.NodeView;
import gpuaudit.text.Words;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** A container that boots a system of its own. It was given the nodes that root put in its /dev. */
final class SystemContainer {
  private final Tasks.Running running;
  private final Manager.Setup setup;
  private final NodeView view;
  private final Inventory inventory;
  private final ContainerDev dev;
  private final ContainerPolicy policy;
  private final List<DeviceNode> given;

  SystemContainer(Tasks.Running running, Manager.Setup setup, NodeView view) throws IOException {
    this.running = running;
    this.setup = setup;
    this.view = view;
    inventory = view.inventory();
    dev = ContainerDev.read(running.first(), view);
    policy = new ContainerPolicy(running.first(), view);
    given = behind(node -> !node.late());
  }

  /** Numbers decide, since a node can have any name. With an old major only the name tells. */
  private List<DeviceNode> behind(Predicate<ContainerDev.Node> wanted) {
    return inventory.nodes().stream()
        .filter(
            node ->
                dev.nodes().stream()
                    .anyMatch(own -> wanted.test(own) && (own.leadsTo(node) || own.isStale(node))))
        .toList();
  }

  /** {@code scheduled} if something else hands out the GPUs here. */
  Claim claim(Job job, boolean scheduled) {
    // Its own services are often denied every device, and that is its own affair.
    Map<String, String> inits = running.first().cgroups();
    List<Claim.Member> members =
        running.processes().stream()
            .map(process -> Claim.Member.of(process, "", process.cgroups().equals(inits), false))
            .toList();
    return Claim.of(job.given(allocation()), Claim.Phase.ACTIVE, true, members, List.of())
        .as(Claim.Precedence.GUEST)
        .running(new Workload(false, running.task().id(), List.of(), scheduled ? site() : null));
  }

  private Allocation allocation() {
    List<String> paths = given.stream().map(DeviceNode::path).toList();
    List<List<Gpu>> units =
        inventory.cards().stream()
            .map(card -> card.stream().flatMap(gpu -> gpu.allNodes().stream()))
            .map(nodes -> inventory.grantedBy(nodes.filter(paths::contains).toList()))
            .filter(gpus -> !gpus.isEmpty())
            .toList();
    // A placeholder shows that root meant it to have the shared nodes.
    boolean sharedNodesDue =
        units.stream()
            .flatMap(gpus -> gpus.get(0).sharedNodes().stream())
            .anyMatch(dev.placeholders()::contains);
    Allocation allocation =
        GpuNames.allocation("its /dev", units).withSharedNodesIf(sharedNodesDue);
    // Root adds a device to a running container with a new node and a rule for just that node.
    List<String> added =
        behind(ContainerDev.Node::late).stream()
            .filter(node -> node.isPartOfAGpu() && !paths.contains(node.path()))
            .filter(policy::names)
            .map(DeviceNode::path)
            .toList();
    return added.isEmpty()
        ? allocation
        : allocation.inDoubt(
            Words.some(added, 3)
                + " came into its /dev after it had started, from the host's root or from its own",
            "Put its GPUs in its config, and restart it. Or declare them in"
                + " /run/gpu-audit/allocations.");
  }

  private @Nullable Basis site() {
    String cgroup = running.task().cgroup();
    if (cgroup != null && cgroup.contains(".service/")) {
      return Basis.UNIT_CONTAINER;
    }
    return config().filter(ContainerConfig::startsAtBoot).isPresent()
        ? Basis.RESTARTING_CONTAINER
        : null;
  }

  private Optional<ContainerConfig> config() {
    return ContainerConfig.find(setup, running.task().id(), view.host());
  }

  /** Its cgroup and the only nodes within its reach, if there is such a limit. */
  Map<String, List<String>> sealed() throws IOException {
    Proc init = running.first();
    Cgroups inits = view.mounts().deciding(init);
    String top = running.task().cgroup();
    if (top == null
        && inits != null
        && inits.toString().endsWith(running.task().manager().hint())) {
      top = inits.toString();
    }
    String cgroup = top;
    return cgroup == null || init.realUid() == 0
        ? Map.of()
        : dev.allWithinReach(init, view).map(nodes -> Map.of(cgroup, nodes)).orElse(Map.of());
  }

  List<Diagnosis> diagnoses(JobId job) {
    String confine =
        setup.confine().replace("%s", policy.isV1() ? "cgroup" : "cgroup2")
            + " Then restart the container.";
    List<Diagnosis> all = new ArrayList<>();
    new OldMajor(policy, dev, given, setup).diagnosis(job, this::config).ifPresent(all::add);
    all.add(
        explanation(
            job, Symptom.NO_POLICY, Cause.NO_POLICY, "Nothing denies it any GPU.", confine));
    all.add(
        explanation(
            job,
            Symptom.PARTIAL_POLICY,
            Cause.PARTIAL_POLICY,
            "Its policy allows more than root put in its /dev.",
            confine));
    all.add(
        explanation(
            job,
            Symptom.DOUBLE_ALLOCATION,
            Cause.DOUBLE_ALLOCATION,
            "",
            "Put each GPU's node in one container only. If sharing is meant, declare every"
                + " container that has a GPU in /run/gpu-audit/allocations, with shared=yes and"
                + " early=yes."));
    return all;
  }

  private static Diagnosis explanation(
      JobId job, Symptom symptom, Cause cause, String message, String fix) {
    return Diagnosis.of(job.scheduler(), cause)
        .jobs(List.of(job))
        .saying(message, fix)
        .explaining(symptom);
  }
}
