package gpuaudit.scheduler.container;

import gpuaudit.model.evidence.Allocation;
import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.Diagnosis;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.Job;
import gpuaudit.model.evidence.Problem;
import gpuaudit.model.evidence.Symptom;
import gpuaudit.model.snapshot.Claim;
import gpuaudit.scheduler.NodeView;
import gpuaudit.scheduler.cdi.Cdi;
import gpuaudit.text.Errors;
import gpuaudit.text.Io;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** Says why a platform's containers leak or are locked out, and warns of what is to come. */
public final class ContainerDiagnoser {
  private final Platform platform;
  private final NodeView view;
  private final Cdi cdi;
  private final Mps mps;
  private final List<Subject> subjects = new ArrayList<>();
  private final List<Diagnosis> found = new ArrayList<>();
  private final List<Problem> problems = new ArrayList<>();
  private Runtimes runtimes = Runtimes.PLAIN;
  private boolean byCdi;

  public ContainerDiagnoser(Platform platform, NodeView view, Cdi cdi, Mps mps) {
    this.platform = platform;
    this.view = view;
    this.cdi = cdi;
    this.mps = mps;
  }

  public void add(Claim claim, Container container, ContainerSpec started) {
    subjects.add(Subject.of(claim, container, started, view));
  }

  public void addOutlived(Job job, List<Gpu> lost, Container container) {
    found.add(
        Subject.about(job, Cause.POD_OUTLIVED_ALLOCATION, lost)
            .saying(
                "The kubelet no longer has it on its books, as after a forced deletion, and its"
                    + " time to end is over.",
                "If `kubectl get pod` does not know it, run `crictl stop "
                    + container.id().substring(0, 13)
                    + "`. Delete pods without --force.")
            .explaining(Symptom.ANY_LEAK));
  }

  /** For a container that asked for the cards of these instances, and so was granted none. */
  public void addStranded(Job job, List<Gpu> instances) {
    found.add(
        Subject.about(job, Cause.NO_MIG_INSTANCE, instances)
            .saying(
                "asked for a card that is split, which gives it none of "
                    + Gpu.describe(instances)
                    + ".",
                platform.requestInstances)
            .as(Diagnosis.Stranded::new));
  }

  /**
   * The most specific come first. A setting that can't be read explains nothing, and {@code lookup}
   * is asked only beside NVIDIA's GPUs.
   */
  public List<Diagnosis> finish(NodeAgent agent, Io.Call<Runtimes> lookup) {
    Toolkit toolkit = Toolkit.asShipped();
    try {
      if (view.inventory().gpus().stream().anyMatch(Gpu::isNvidia)) {
        Runtimes read = lookup.run();
        toolkit = Toolkit.read(view.host(), read.nvidias());
        runtimes = read;
      }
    } catch (IOException e) {
      problems.add(
          Problem.onNode(
              Cause.CONFIG_NOT_UNDERSTOOD,
              "The container runtime's settings can't be checked: " + Errors.reason(e) + ".",
              "Correct the file. The runtime needs it to start."));
    }
    boolean fractions =
        subjects.stream().anyMatch(each -> each.started().isFraction() && each.needsVariable());
    byCdi = handsOutByCdi(agent);
    LeakCauses leaks =
        new LeakCauses(platform, view.inventory(), toolkit, runtimes, byCdi, fractions);
    LockOutCauses lockOuts = new LockOutCauses(platform, view, toolkit, runtimes, agent);
    for (Subject subject : subjects) {
      leaks.of(subject).forEach(found::add);
      lockOuts.of(subject).forEach(found::add);
      mpsPipes(subject).forEach(found::add);
    }
    leaks.forecast().ifPresent(found::add);
    cdi.staleness(platform.id, view.inventory()).ifPresent(found::add);
    found.add(
        Diagnosis.of(platform.id, Cause.DOUBLE_ALLOCATION)
            .saying("", platform.ownGpu)
            .explaining(Symptom.DOUBLE_ALLOCATION));
    return found;
  }

  /** A DRA driver's spec says nothing of how a device plugin beside it hands out GPUs. */
  private boolean handsOutByCdi(NodeAgent agent) {
    return subjects.stream().noneMatch(Subject::needsVariable)
        && (cdi.servesDevicePlugin() || (cdi.servesKubernetes() && !agent.mayHaveDevicePlugin()));
  }

  /**
   * The handler that a pod must name to get its GPUs, if it must. It is known after {@link
   * #finish}.
   */
  public Optional<String> handlerForGpus() {
    return runtimes.nvidiaClasses().stream()
        .findFirst()
        .filter(any -> !runtimes.nvidiaByDefault() && !byCdi);
  }

  /** Why settings could not be read, if so. Then a warning may be missing. */
  public List<Problem> problems() {
    return problems;
  }

  /** A plugin that shares GPUs through MPS mounts the pipes itself. */
  private Stream<Diagnosis> mpsPipes(Subject subject) {
    Allocation allocation = subject.job().allocation();
    if (allocation != null && !allocation.shared().isEmpty()) {
      return Stream.empty();
    }
    return subject.started().mounts().stream()
        .flatMap(source -> mps.exposedBy(source).stream())
        .limit(1)
        .map(
            pipes ->
                Subject.about(subject.job(), Cause.MPS_PIPES_OPEN, List.of())
                    .saying(
                        "has the host's MPS pipes in "
                            + pipes
                            + " mounted, and can command the server that other jobs use.",
                        "Mount a directory that does not hold them, or give each tenant an MPS"
                            + " daemon with its own CUDA_MPS_PIPE_DIRECTORY.")
                    .as(Diagnosis.OtherWayIn::new));
  }
}
