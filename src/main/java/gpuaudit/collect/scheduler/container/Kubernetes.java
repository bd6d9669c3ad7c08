package gpuaudit.collect.scheduler.container;

import gpuaudit.collect.scheduler.Daemon;
import gpuaudit.collect.scheduler.NodeView;
import gpuaudit.collect.scheduler.Scheduler;
import gpuaudit.evidence.Allocation;
import gpuaudit.evidence.Basis;
import gpuaudit.evidence.Diagnosis;
import gpuaudit.evidence.JobId;
import gpuaudit.evidence.Problem;
import gpuaudit.snapshot.Claim;
import gpuaudit.snapshot.SchedulerNames;
import gpuaudit.snapshot.Survey;
import gpuaudit.snapshot.Workload;
import gpuaudit.text.Errors;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Collects the kubelet's containers, and what its device plugins gave each. */
public final class Kubernetes implements Scheduler {
  private static final SchedulerNames NAMES =
      SchedulerNames.of("kubernetes", "Kubernetes", SchedulerNames.Role.SCHEDULER);
  private static final List<String> SPECS =
      List.of(
          "/run/containerd/io.containerd.runtime.v2.task/k8s.io/ID/config.json",
          "/run/k3s/containerd/io.containerd.runtime.v2.task/k8s.io/ID/config.json",
          "/run/containers/storage/overlay-containers/ID/userdata/config.json");

  @Override
  public SchedulerNames names() {
    return NAMES;
  }

  @Override
  public Optional<Survey> survey(NodeView view) {
    Optional<Daemon> kubelet = view.daemon("kubelet");
    Path root =
        Path.of(kubelet.flatMap(daemon -> daemon.option("--root-dir")).orElse("/var/lib/kubelet"));
    Tally tally = new Tally(view, root);
    List<Running> running = new ArrayList<>();
    for (Container container : Container.find(view)) {
      Optional<Path> file =
          SPECS.stream()
              .map(path -> Path.of(path.replace("ID", container.id())))
              .filter(view.host()::exists)
              .findFirst();
      // With no kubelet in sight, the pod may be the one that we run in.
      if (file.isPresent() || (container.byPod() && kubelet.isPresent())) {
        try {
          running.add(
              new Running(
                  container,
                  PodSpec.read(
                      view, file.orElse(Path.of(SPECS.get(0).replace("ID", container.id()))))));
        } catch (IOException e) {
          tally.unknown(container.claim(NAMES.job(container.id().substring(0, 12)), null, view), e);
        }
      }
    }
    Set<String> withContainers =
        running.stream()
            .map(Running::spec)
            .filter(spec -> !spec.sandbox())
            .map(PodSpec::podUid)
            .collect(Collectors.toSet());
    running.forEach(
        each ->
            tally.add(
                each.container(), each.spec(), withContainers.contains(each.spec().podUid())));
    return kubelet.isEmpty() && tally.claims.isEmpty()
        ? Optional.empty()
        : Optional.of(
            new Survey(
                NAMES.facts(null),
                tally.claims,
                tally.diagnoses,
                tally.problems,
                kubelet.isPresent(),
                null));
  }

  private record Running(Container container, PodSpec spec) {}

  /** What has been found in one survey. */
  private static final class Tally {
    private final List<Claim> claims = new ArrayList<>();
    private final List<Diagnosis> diagnoses = new ArrayList<>();
    private final List<Problem> problems = new ArrayList<>();
    private final NodeView view;
    private final Path root;
    private @Nullable Checkpoint checkpoint;

    Tally(NodeView view, Path root) {
      this.view = view;
      this.root = root;
    }

    /** Under gVisor or Kata, all of a pod's work is done by the processes of its sandbox. */
    void add(Container container, PodSpec spec, boolean podHasContainers) {
      boolean onlyPause =
          container.processes().size() == 1 && container.processes().get(0).name().equals("pause");
      Basis site =
          spec.sandbox() && (podHasContainers || onlyPause)
              ? Basis.POD_SANDBOX
              : spec.isTheClustersOwn() ? Basis.SYSTEM_POD : null;
      Workload workload = new Workload(true, spec.name(), List.of(), site);
      JobId id = NAMES.job(spec.name());
      try {
        Claim claim =
            container.claim(id, site == null ? allocation(spec, id) : null, view).running(workload);
        // A sandbox is not owed the pod's GPUs: it may only be waiting for its containers.
        claims.add(
            spec.sandbox()
                ? claim.with(
                    claim.job(),
                    container.processes().stream()
                        .map(process -> Claim.Member.of(process, "", false, false))
                        .toList())
                : claim);
        diagnoses.addAll(
            site == null
                ? spec.grants().diagnoses(claim.job(), container, view.inventory())
                : List.of());
        diagnoses.addAll(
            site == null && spec.takesEverything()
                ? List.of(Engine.exemptionHint(claim.job(), workload))
                : List.of());
      } catch (IOException e) {
        unknown(container.claim(id, null, view).running(workload), e);
      }
    }

    void unknown(Claim claim, IOException why) {
      claims.add(claim.as(Claim.Standing.PROVISIONAL));
      problems.add(
          Problem.noAllocation(
              claim.job(),
              Errors.reason(why),
              "Declare its GPUs in /run/gpu-audit/allocations, or waive this."));
    }

    private Allocation allocation(PodSpec spec, JobId id) throws IOException {
      checkpoint = checkpoint == null ? Checkpoint.read(view.host(), root) : checkpoint;
      Allocation allocation =
          checkpoint.allocation(spec.podUid(), spec.sandbox() ? null : spec.container(), id, view);
      return checkpoint.missing() && !spec.takesEverything()
          ? allocation.inDoubt(
              checkpoint.file() + " is missing",
              "Restart the device plugin, so that the kubelet writes it again.")
          : allocation;
    }
  }
}
