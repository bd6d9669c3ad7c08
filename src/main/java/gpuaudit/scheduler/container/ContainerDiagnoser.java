package gpuaudit.scheduler.container;

import gpuaudit.model.evidence.Allocation;
import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.DeviceRule;
import gpuaudit.model.evidence.Diagnosis;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.Inventory;
import gpuaudit.model.evidence.Job;
import gpuaudit.model.evidence.JobId;
import gpuaudit.model.evidence.Problem;
import gpuaudit.model.evidence.Symptom;
import gpuaudit.model.settings.Settings;
import gpuaudit.model.snapshot.Claim;
import gpuaudit.model.snapshot.Workload;
import gpuaudit.node.cgroup.SystemdUnit;
import gpuaudit.scheduler.NodeView;
import gpuaudit.scheduler.cdi.Cdi;
import gpuaudit.text.Errors;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Says why a platform's containers leak or are locked out, and warns of what is to come. */
public final class ContainerDiagnoser {
  private final Platform platform;
  private final NodeView view;
  private final Inventory inventory;
  private final Cdi cdi;
  private final Mps mps;
  private final List<Subject> subjects = new ArrayList<>();
  private final List<Diagnosis> found = new ArrayList<>();

  private @Nullable IOException unread;

  /** Finds the program that runs a container which names none. */
  public interface RuntimeLookup {
    Optional<String> find() throws IOException;
  }

  private record Subject(Claim claim, Container container, Grants grants) {
    Job job() {
      return claim.job();
    }
  }

  public ContainerDiagnoser(Platform platform, NodeView view, Cdi cdi, Mps mps) {
    this.platform = platform;
    this.view = view;
    this.cdi = cdi;
    this.mps = mps;
    inventory = view.inventory();
  }

  public void add(Claim claim, Container container, Grants grants) {
    subjects.add(new Subject(claim, container, grants));
  }

  public void addOutlived(Job job, List<Gpu> lost, Container container) {
    explain(
        job,
        Symptom.ANY_LEAK,
        Cause.POD_OUTLIVED_ALLOCATION,
        lost,
        "The kubelet no longer has it on its books, as after a forced deletion, and its time to end"
            + " is over.",
        "If `kubectl get pod` does not know it, run `crictl stop "
            + container.id().substring(0, 13)
            + "`. Delete pods without --force.");
  }

  /** The most specific come first. A setting that can't be read explains nothing. */
  public List<Diagnosis> finish(BooleanSupplier pinsCpus, RuntimeLookup usual) {
    Optional<String> runtime = Optional.empty();
    Toolkit toolkit = Toolkit.asShipped();
    try {
      if (inventory.gpus().stream().anyMatch(Gpu::isNvidia)) {
        runtime = usual.find();
        toolkit = Toolkit.read(view.host(), runtime);
      }
    } catch (IOException e) {
      runtime = Optional.empty();
      unread = e;
    }
    for (Subject subject : subjects) {
      explainLeaks(subject);
      explainVariable(subject, toolkit);
      List<Gpu> unsafe = explainLockOuts(subject, toolkit, pinsCpus);
      if (!unsafe.isEmpty()) {
        warnOfReload(subject.job(), unsafe);
      }
      addMpsPipes(subject);
    }
    if (toolkit.obeysVariable() && runtime.filter(Toolkit::isNvidias).isPresent()) {
      warn(
          Cause.VISIBLE_DEVICES_VARIABLE,
          List.of(),
          List.of(),
          "NVIDIA's runtime is the default, and gives any container the GPUs that its own "
              + Grants.VISIBLE
              + " names. CUDA's images name them all.",
          toolkit.ignoreTheVariable(platform));
    }
    cdi.staleness(platform.id, inventory).ifPresent(found::add);
    found.add(
        about(Cause.DOUBLE_ALLOCATION, List.of(), List.of())
            .saying("", platform.ownGpu)
            .explaining(Symptom.DOUBLE_ALLOCATION));
    return found;
  }

  /** Why settings could not be read, if so. Then a warning may be missing. */
  public List<Problem> problems() {
    return Stream.ofNullable(unread)
        .map(
            why ->
                Problem.onNode(
                    Cause.CONFIG_NOT_UNDERSTOOD,
                    "The container runtime's settings can't be checked: "
                        + Errors.reason(why)
                        + ".",
                    "Correct the file. The runtime needs it to start."))
        .toList();
  }

  private void explainLeaks(Subject subject) {
    Job job = subject.job();
    if (subject.grants.privileged()) {
      explain(
          job,
          Symptom.ANY_LEAK,
          Cause.CONTAINER_PRIVILEGED,
          inventory.gpus(),
          "It is privileged, which opens every device.",
          platform.unprivileged);
    }
    for (DeviceRule rule : subject.grants.wildcards()) {
      explain(
          job,
          Symptom.ANY_LEAK,
          Cause.CONTAINER_DEVICE_RULE,
          Grants.openedBy(rule, inventory),
          "It has the device rule \""
              + rule.pattern()
              + "\", and can make any node that the rule fits.",
          "Drop --device-cgroup-rule '"
              + rule.pattern()
              + "', and request the GPUs with --gpus or --device.");
    }
    Workload workload = subject.claim.workload();
    if (workload != null && (!workload.inPod() || subject.grants.helpsItself())) {
      found.add(
          about(Cause.EXEMPTION, List.of(), List.of(job.id()))
              .saying("", Settings.Exempt.advice(workload.exemption()))
              .hint(Symptom.ANY_LEAK));
    }
  }

  private void explainVariable(Subject subject, Toolkit toolkit) {
    if (subject.grants.visibleDevices().filter(value -> !value.startsWith("/")).isEmpty()) {
      return;
    }
    List<Gpu> named = subject.grants.namedByVariable(subject.job().id(), view);
    List<Gpu> beyond = new ArrayList<>(named.isEmpty() ? inventory.gpus() : named);
    beyond.removeAll(given(subject));
    explain(
        subject.job(),
        Symptom.ANY_LEAK,
        Cause.VISIBLE_DEVICES_VARIABLE,
        beyond,
        "NVIDIA's runtime grants what "
            + Grants.VISIBLE
            + " names, and the image or the pod has set it.",
        toolkit.ignoreTheVariable(platform));
  }

  /** Returns the GPUs that it would lose at systemd's next reload. */
  private List<Gpu> explainLockOuts(Subject subject, Toolkit toolkit, BooleanSupplier pinsCpus) {
    List<Gpu> given = new ArrayList<>(given(subject));
    if (given.isEmpty() || subject.grants.privileged()) {
      return List.of();
    }
    Job job = subject.job();
    List<Gpu> byHook = new ArrayList<>(given);
    byHook.removeAll(subject.grants.passed(inventory));
    List<Gpu> named = subject.grants.namedByVariable(job.id(), view);
    if (platform == Platform.KUBERNETES && !named.isEmpty()) {
      List<Gpu> left = byHook.stream().filter(gpu -> !named.contains(gpu)).toList();
      explain(
          job,
          Symptom.LOCKED_OUT,
          Cause.NOT_INJECTED,
          left,
          "Its " + Grants.VISIBLE + " names only " + Gpu.describe(named) + ".",
          "Each resource sets that variable, and only one value counts. Request one kind of GPU"
              + " in a container, and don't set the variable in the pod.");
      given.removeAll(left);
      byHook.removeAll(left);
    }
    if (toolkit.noCgroups()) {
      explain(
          job,
          Symptom.LOCKED_OUT,
          Cause.TOOLKIT_NO_CGROUPS,
          byHook,
          toolkit.file() + " has no-cgroups = true, so NVIDIA's hook leaves the policy as it is.",
          toolkit.useCgroups());
    }
    if (!byHook.isEmpty() && pinsCpus.getAsBoolean()) {
      explain(
          job,
          Symptom.LOCKED_OUT,
          Cause.CPU_MANAGER_STATIC,
          byHook,
          "The kubelet has cpuManagerPolicy: static, and each change of a container's CPUs drops"
              + " the devices that a hook added.",
          platform.passNodes);
    }
    return explainReload(subject, given);
  }

  /** At a reload systemd writes the policy anew, from the unit's list of devices. */
  private List<Gpu> explainReload(Subject subject, List<Gpu> given) {
    String scope = subject.container.scope();
    if (scope == null) {
      return List.of();
    }
    Optional<SystemdUnit> unit = SystemdUnit.read(view.host(), scope);
    List<Gpu> unlisted =
        given.stream()
            .filter(
                gpu ->
                    unit.isEmpty()
                        || gpu.nodes().stream()
                            .flatMap(path -> inventory.node(path).stream())
                            .anyMatch(node -> unit.get().denial(view.host(), node).isPresent()))
            .toList();
    explain(
        subject.job(),
        Symptom.LOCKED_OUT,
        Cause.LOST_ON_DAEMON_RELOAD,
        unlisted,
        "systemd owns its cgroup, and `systemctl daemon-reload` drops the devices that a hook"
            + " added.",
        platform.passNodes);
    return unit.isPresent() ? unlisted : List.of();
  }

  private void warnOfReload(Job job, List<Gpu> gpus) {
    warn(
        Cause.LOST_ON_DAEMON_RELOAD,
        gpus,
        List.of(job.id()),
        "The next `systemctl daemon-reload` will take GPUs from containers, because their"
            + " units do not list the devices that a hook added.",
        platform.passNodes);
  }

  /** A plugin that shares GPUs through MPS mounts the pipes itself. */
  private void addMpsPipes(Subject subject) {
    Allocation allocation = subject.job().allocation();
    if (allocation != null && !allocation.shared().isEmpty()) {
      return;
    }
    subject.grants.mounts().stream()
        .flatMap(source -> mps.exposedBy(source).stream())
        .findFirst()
        .ifPresent(
            pipes ->
                found.add(
                    about(Cause.MPS_PIPES_OPEN, List.of(), List.of(subject.job().id()))
                        .saying(
                            "has the host's MPS pipes in "
                                + pipes
                                + " mounted, and can command the server that other jobs use.",
                            "Mount a directory that does not hold them, or give each tenant an MPS"
                                + " daemon with its own CUDA_MPS_PIPE_DIRECTORY.")
                        .as(Diagnosis.OtherWayIn::new)));
  }

  private List<Gpu> given(Subject subject) {
    Allocation allocation = subject.job().allocation();
    return allocation == null ? List.of() : inventory.withIds(allocation.gpus());
  }

  /** With no GPU that it applies to, there is nothing to say. */
  private void explain(
      Job job, Symptom symptom, Cause cause, List<Gpu> gpus, String message, String fix) {
    if (!gpus.isEmpty()) {
      found.add(about(cause, gpus, List.of(job.id())).saying(message, fix).explaining(symptom));
    }
  }

  private void warn(Cause cause, List<Gpu> gpus, List<JobId> jobs, String message, String fix) {
    found.add(about(cause, gpus, jobs).saying(message, fix).as(Diagnosis.Forecast::new));
  }

  private Diagnosis.Builder about(Cause cause, List<Gpu> gpus, List<JobId> jobs) {
    return Diagnosis.of(platform.id, cause)
        .gpus(
            gpus.size() == inventory.gpus().size()
                ? List.of()
                : gpus.stream().map(Gpu::id).toList())
        .jobs(jobs);
  }
}
