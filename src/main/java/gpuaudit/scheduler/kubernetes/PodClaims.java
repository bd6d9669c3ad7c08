package gpuaudit.scheduler.kubernetes;

import gpuaudit.model.evidence.Allocation;
import gpuaudit.model.evidence.Basis;
import gpuaudit.model.evidence.Diagnosis;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.Job;
import gpuaudit.model.evidence.Problem;
import gpuaudit.model.evidence.SchedulerFacts;
import gpuaudit.model.snapshot.Claim;
import gpuaudit.model.snapshot.SchedulerState;
import gpuaudit.model.snapshot.Workload;
import gpuaudit.scheduler.NodeView;
import gpuaudit.scheduler.container.Container;
import gpuaudit.scheduler.container.ContainerDiagnoser;
import gpuaudit.text.Errors;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Sorts the containers of pods into the site's, those that are passing, and those to judge. */
final class PodClaims {
  private final NodeView view;
  private final Kubelet kubelet;
  private final ContainerDiagnoser diagnoser;
  private final List<PodContainer> running;
  private final List<Claim> claims = new ArrayList<>();
  private final List<Problem> problems = new ArrayList<>();

  PodClaims(
      NodeView view, Kubelet kubelet, ContainerDiagnoser diagnoser, List<PodContainer> running) {
    this.view = view;
    this.kubelet = kubelet;
    this.diagnoser = diagnoser;
    this.running = running;
  }

  /** A container that ends takes its bundle with it. */
  void addUnread(Container container, IOException why) {
    Claim claim =
        container.claim(Kubernetes.NAMES.job(container.id().substring(0, 12)), null, view);
    if (container.processes().stream().anyMatch(process -> view.host().isRunning(process.pid()))) {
      addUnknown(claim, why);
    } else {
      claims.add(claim.in(Claim.Phase.PASSING));
    }
  }

  SchedulerState state(boolean daemonSeen) {
    List<Tenant> tenants = new ArrayList<>();
    for (PodContainer each : running) {
      try {
        tenant(each).ifPresent(tenants::add);
      } catch (IOException e) {
        addUnknown(claim(each, null, null), e);
      }
    }
    List<Tenant> booked = List.copyOf(tenants);
    tenants.replaceAll(tenant -> tenant.withFractions(booked, view));
    DeletedPods deleted = new DeletedPods(view, kubelet, running, tenants);
    Map<Tenant, List<Gpu>> staying = new LinkedHashMap<>();
    for (Tenant tenant : tenants) {
      Optional<DeletedPods.Loss> loss = deleted.of(tenant);
      if (loss.filter(DeletedPods.Loss::passing).isPresent()) {
        claims.add(passing(tenant.running()));
      } else {
        staying.put(tenant, loss.map(DeletedPods.Loss::gpus).orElse(List.of()));
      }
    }
    List<Tenant> all = List.copyOf(staying.keySet());
    staying.forEach((tenant, lost) -> addJudged(tenant, lost, all));
    List<Gpu> contested =
        all.stream()
            .flatMap(tenant -> tenant.gpus().stream().filter(gpu -> tenant.inDoubtAbout(gpu, all)))
            .distinct()
            .toList();
    if (!contested.isEmpty()) {
      problems.add(kubelet.drivers().doubt(contested));
    }
    List<Diagnosis> diagnoses = diagnoser.finish(kubelet, () -> RuntimeConfig.of(view, running));
    problems.addAll(diagnoser.problems());
    Map<String, String> settings = new HashMap<>();
    diagnoser.handlerForGpus().ifPresent(handler -> settings.put(Kubernetes.GPU_HANDLER, handler));
    SchedulerFacts facts = Kubernetes.NAMES.facts(null, Map.of(), false, settings);
    return new SchedulerState(facts, claims, diagnoses, problems, daemonSeen, null);
  }

  /** Nothing if it is not to be judged, and then it has been claimed. */
  private Optional<Tenant> tenant(PodContainer each) throws IOException {
    Basis site = site(each);
    if (site != null || each.isBeingSetUp(view)) {
      claims.add(site == null ? passing(each) : claim(each, null, site));
      return Optional.empty();
    }
    Tenant tenant = Tenant.of(each, kubelet, view.inventory());
    Basis presumption = presumption(each);
    if (presumption != null && !isWorkload(tenant)) {
      claims.add(claim(each, null, presumption));
      return Optional.empty();
    }
    return Optional.of(tenant);
  }

  /** Drivers and network plugins need every device. A sandbox does not show why it does. */
  private @Nullable Basis site(PodContainer each) {
    PodSpec spec = each.spec();
    if (spec.sandbox()
        && (each.onlyPauses()
            || running.stream().anyMatch(it -> it.isInPodOf(each) && !it.spec().sandbox()))) {
      return Basis.POD_SANDBOX;
    }
    return spec.sandbox() || spec.started().privileged() ? presumption(each) : null;
  }

  /** Why its pod may be the cluster's own. The pod's name is no reason: a tenant chooses that. */
  private @Nullable Basis presumption(PodContainer each) {
    if (each.spec().isInSystemNamespace()) {
      return Basis.SYSTEM_POD;
    }
    return running.stream()
            .anyMatch(it -> it.isInPodOf(each) && !it.spec().pluginSockets().isEmpty())
        ? Basis.KUBELET_PLUGIN
        : null;
  }

  /** One that has requested some of the GPUs is an ordinary job, also where admins run it. */
  private boolean isWorkload(Tenant tenant) {
    boolean takesAll =
        (tenant.spec().started().visibleDevices().filter("all"::equals).isPresent()
                && !tenant.spec().started().askedByVariable(tenant.spec().job(), view).isEmpty())
            || (tenant.gpus().size() > 1 && tenant.gpus().containsAll(view.inventory().gpus()));
    return !tenant.bookings().isEmpty() && !takesAll;
  }

  private void addJudged(Tenant tenant, List<Gpu> lost, List<Tenant> all) {
    PodContainer each = tenant.running();
    Checkpoint checkpoint = kubelet.checkpointAsRead();
    Allocation allocation = tenant.allocation(checkpoint.file(), all, view.inventory());
    if (checkpoint.missing()
        && tenant.bookings().isEmpty()
        && !tenant.spec().started().helpsItself()) {
      allocation =
          allocation.inDoubt(
              checkpoint.file() + " is missing",
              "Restart the device plugin, so that the kubelet writes it again.");
    }
    Claim claim = claim(each, allocation, null);
    if (each.spec().sandbox()) {
      List<Claim.Member> owedNothing =
          each.container().processes().stream()
              .map(process -> Claim.Member.of(process, "", false, false))
              .toList();
      claim = claim.with(claim.job(), owedNothing);
    }
    claims.add(claim);
    if (!lost.isEmpty() && tenant.bookings().isEmpty()) {
      diagnoser.addOutlived(claim.job(), lost, each.container());
    }
    diagnoser.add(claim, each.container(), tenant.spec().started());
  }

  private Claim claim(PodContainer each, @Nullable Allocation allocation, @Nullable Basis site) {
    Claim claim = each.container().claim(each.spec().job(), allocation, view);
    Job job = claim.job();
    return claim
        .with(job.alsoKnownAs(null, each.spec().aliases()), claim.members())
        .running(new Workload(true, each.spec().name(), List.of(), site));
  }

  private Claim passing(PodContainer each) {
    return claim(each, null, null).in(Claim.Phase.PASSING);
  }

  private void addUnknown(Claim claim, IOException why) {
    claims.add(claim.as(Claim.Precedence.PROVISIONAL));
    problems.add(
        Problem.noAllocation(
            claim.job(),
            Errors.reason(why),
            "Declare its GPUs in /run/gpu-audit/allocations, or waive this."));
  }
}
