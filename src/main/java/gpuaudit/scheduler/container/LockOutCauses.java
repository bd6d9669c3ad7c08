package gpuaudit.scheduler.container;

import gpuaudit.host.Host;
import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.DeviceNode;
import gpuaudit.model.evidence.Diagnosis;
import gpuaudit.model.evidence.Fix;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.node.cgroup.SystemdUnit;
import gpuaudit.scheduler.NodeView;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** Why a container can't open GPUs that it was granted, or will lose them. */
record LockOutCauses(
    Platform platform, NodeView view, Toolkit toolkit, Runtimes runtimes, NodeAgent agent) {
  private static final String MAKE_LINKS =
      "Run `nvidia-ctk system create-dev-char-symlinks --create-all`, now and at each boot, since"
          + " runc tells systemd only of devices that have a link in /dev/char. Then restart the"
          + " container.";

  /** The most specific come first. */
  Stream<Diagnosis> of(Subject subject) {
    if (subject.granted().isEmpty() || subject.started().privileged()) {
      return Stream.empty();
    }
    List<Gpu> byHook = subject.notPassed();
    return Stream.of(
            ignored(subject),
            withoutRuntime(subject),
            withoutInstance(subject),
            notNamed(subject),
            subject.lockOut(
                Cause.TOOLKIT_NO_CGROUPS,
                toolkit.noCgroups() ? byHook : List.of(),
                toolkit.file()
                    + " has no-cgroups = true, so NVIDIA's hook leaves the policy as it is.",
                Fix.of(toolkit.useCgroups())),
            subject.lockOut(
                Cause.CPU_MANAGER_STATIC,
                !byHook.isEmpty() && agent.pinsCpus() ? byHook : List.of(),
                "The kubelet has cpuManagerPolicy: static, and each change of a container's CPUs"
                    + " drops the devices that a hook added.",
                Fix.of(platform.passNodes)),
            atReload(subject))
        .flatMap(Function.identity());
  }

  /** The plugin asked for its GPUs in a way that NVIDIA's runtime is set to ignore. */
  private Stream<Diagnosis> ignored(Subject subject) {
    boolean byMounts = !subject.byMounts().isEmpty();
    boolean ignored =
        byMounts
            ? !toolkit.obeysMounts()
            : subject.needsVariable() && !toolkit.obeysVariable() && !subject.started().sysAdmin();
    return subject.lockOut(
        Cause.NOT_INJECTED,
        platform == Platform.KUBERNETES && ignored && subject.isUntouched()
            ? subject.granted()
            : List.of(),
        "The device plugin names its GPUs %s, which %s tells NVIDIA's runtime to ignore."
            .formatted(byMounts ? "by mounts" : "in " + ContainerSpec.VISIBLE, toolkit.file()),
        Fix.of(toolkit.goByMounts(!byMounts)).then(platform.withoutVariable));
  }

  /**
   * The plugin asked for its GPUs in a way that only NVIDIA's runtime reads, and another ran it.
   */
  private Stream<Diagnosis> withoutRuntime(Subject subject) {
    if (runtimes.nvidiaByDefault()
        || runtimes.nvidiaClasses().isEmpty()
        || !subject.isUntouched()
        || !subject.started().helpsItself()) {
      return Stream.empty();
    }
    return subject.lockOut(
        Cause.RUNTIME_CLASS_MISSING,
        subject.granted(),
        "Only NVIDIA's runtime adds the GPUs that the device plugin names, and the pod runs under"
            + " another.",
        Fix.of(
            "Start the pod again with `runtimeClassName: "
                + runtimes.nvidiaClasses().get(0)
                + "`."));
  }

  private Stream<Diagnosis> withoutInstance(Subject subject) {
    ContainerSpec started = subject.started();
    boolean namesCard = started.visibleDevices().orElse("").matches("(\\d+|GPU-[^,]*)(,.*)?");
    boolean byCard =
        started.nodes().stream().noneMatch(node -> node.path().contains("nvidia-cap"))
            && (!subject.passed().isEmpty() || namesCard);
    List<Gpu> instances =
        subject.granted().stream()
            .filter(gpu -> byCard && gpu.mig() != null)
            .filter(gpu -> subject.granted().containsAll(view.inventory().named(gpu.pci())))
            .toList();
    return subject.lockOut(
        Cause.NO_MIG_INSTANCE,
        instances,
        "It was handed a split card whole, which gives it no instance.",
        Fix.of(platform.requestInstances));
  }

  private Stream<Diagnosis> notNamed(Subject subject) {
    List<Gpu> named =
        platform == Platform.KUBERNETES
            ? subject.started().namedByVariable(subject.job().id(), view)
            : List.of();
    return subject.lockOut(
        Cause.NOT_INJECTED,
        subject.notPassed().stream()
            .filter(gpu -> !named.isEmpty() && !named.contains(gpu))
            .toList(),
        "Its " + ContainerSpec.VISIBLE + " names only " + Gpu.describe(named) + ".",
        Fix.of(
            "Each resource sets that variable, and only one value counts. Request one kind of GPU"
                + " in a container, and don't set the variable in the pod."));
  }

  /** At a reload systemd writes the policy anew, from the unit's list of devices. */
  private Stream<Diagnosis> atReload(Subject subject) {
    String scope = subject.container().scope();
    if (scope == null) {
      return Stream.empty();
    }
    Optional<SystemdUnit> unit = SystemdUnit.read(view.host(), scope);
    Predicate<DeviceNode> denied = node -> unit.orElseThrow().denial(view.host(), node).isPresent();
    List<Gpu> unlisted =
        subject.granted().stream()
            .filter(gpu -> unit.isEmpty() || nodes(List.of(gpu)).anyMatch(denied))
            .toList();
    if (unlisted.isEmpty()) {
      return Stream.empty();
    }
    Fix fix =
        Fix.of(nodes(unlisted).allMatch(this::hasLink) ? "" : MAKE_LINKS)
            .then(subject.passed().containsAll(unlisted) ? "" : platform.passNodes);
    if (fix.isEmpty()) {
      fix = Fix.of("Restart the container. It started before /dev/char had links to its devices.");
    }
    Diagnosis forecast =
        Subject.about(subject.job(), Cause.LOST_ON_DAEMON_RELOAD, unlisted)
            .saying(
                "The next `systemctl daemon-reload` will take GPUs from containers, because their"
                    + " units do not list them.",
                fix)
            .as(Diagnosis.Forecast::new);
    return Stream.concat(
        subject.lockOut(
            Cause.LOST_ON_DAEMON_RELOAD,
            unlisted,
            "systemd owns its cgroup, and `systemctl daemon-reload` drops the devices that its unit"
                + " does not list.",
            fix),
        unit.isPresent() ? Stream.of(forecast) : Stream.empty());
  }

  private Stream<DeviceNode> nodes(List<Gpu> gpus) {
    return gpus.stream()
        .flatMap(gpu -> gpu.nodes().stream())
        .flatMap(path -> view.inventory().node(path).stream());
  }

  private boolean hasLink(DeviceNode node) {
    return Host.ifKnown(
            () -> view.host().stat(Path.of("/dev/char", node.major() + ":" + node.minor())))
        .isPresent();
  }
}
