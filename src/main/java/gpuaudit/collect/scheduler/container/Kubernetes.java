package gpuaudit.collect.scheduler.container;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import gpuaudit.collect.scheduler.Daemon;
import gpuaudit.collect.scheduler.NodeView;
import gpuaudit.collect.scheduler.Scheduler;
import gpuaudit.evidence.Diagnosis;
import gpuaudit.evidence.JobId;
import gpuaudit.evidence.Problem;
import gpuaudit.host.Aliases;
import gpuaudit.host.Excerpt;
import gpuaudit.host.Json;
import gpuaudit.snapshot.Claim;
import gpuaudit.snapshot.SchedulerNames;
import gpuaudit.snapshot.Survey;
import gpuaudit.text.Errors;
import gpuaudit.text.Words;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.BinaryOperator;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** Collects the kubelet's containers, and what its device plugins gave each. */
public final class Kubernetes implements Scheduler {
  private static final SchedulerNames NAMES = SchedulerNames.of("kubernetes", "Kubernetes", true);
  private static final List<String> SPECS =
      List.of(
          "/run/containerd/io.containerd.runtime.v2.task/k8s.io/ID/config.json",
          "/run/k3s/containerd/io.containerd.runtime.v2.task/k8s.io/ID/config.json",
          "/run/containers/storage/overlay-containers/ID/userdata/config.json");
  private static final Set<String> SYSTEM_NAMESPACES =
      Set.of("kube-system", "gpu-operator", "nvidia-gpu-operator", "gpu-operator-resources");

  /** A container as the runtime's annotations name it: containerd's first, then CRI-O's. */
  private record Names(
      String podUid, String namespace, String pod, String container, boolean sandbox) {
    static Names of(JsonNode spec) {
      BinaryOperator<String> either =
          (cri, crio) ->
              spec.path("annotations")
                  .path("io.kubernetes." + cri)
                  .asText(spec.path("annotations").path("io.kubernetes." + crio).asText(""));
      return new Names(
          either.apply("cri.sandbox-uid", "pod.uid"),
          either.apply("cri.sandbox-namespace", "pod.namespace"),
          either.apply("cri.sandbox-name", "pod.name"),
          either.apply("cri.container-name", "container.name"),
          either.apply("cri.container-type", "cri-o.ContainerType").equals("sandbox"));
    }

    JobId id() {
      return NAMES.job(namespace + "/" + pod + "/" + container);
    }

    boolean isInSystemNamespace() {
      return SYSTEM_NAMESPACES.contains(namespace);
    }

    /** As annotations again, for a bundle. */
    void writeTo(ObjectNode annotations, Aliases aliases) {
      UnaryOperator<String> alias = name -> aliases.of(Aliases.Kind.CONTAINER, name);
      annotations
          .put("io.kubernetes.cri.sandbox-uid", podUid)
          .put(
              "io.kubernetes.cri.sandbox-namespace",
              isInSystemNamespace() ? namespace : alias.apply(namespace))
          .put("io.kubernetes.cri.sandbox-name", alias.apply(pod))
          .put("io.kubernetes.cri.container-name", alias.apply(container))
          .put("io.kubernetes.cri.container-type", sandbox ? "sandbox" : "container");
    }
  }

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
    for (Container container : Container.find(view)) {
      Optional<Path> spec =
          SPECS.stream()
              .map(path -> Path.of(path.replace("ID", container.id())))
              .filter(view.host()::exists)
              .findFirst();
      // With no kubelet in sight, the pod may be the one that we run in.
      if (spec.isPresent() || (container.byPod() && kubelet.isPresent())) {
        tally.add(container, spec.orElse(Path.of(SPECS.get(0).replace("ID", container.id()))));
      }
    }
    if (kubelet.isEmpty() && tally.claims.isEmpty()) {
      return Optional.empty();
    }
    List<String> notes =
        tally.exempt.isEmpty()
            ? List.of()
            : List.of(
                "Exempt, as the GPU operator's or the cluster's own: "
                    + Words.list(tally.exempt)
                    + ".");
    return Optional.of(
        new Survey(NAMES.facts(null), tally.claims, tally.diagnoses, tally.problems, true, notes));
  }

  /** What has been found in one survey. */
  private static final class Tally {
    private final List<Claim> claims = new ArrayList<>();
    private final List<Diagnosis> diagnoses = new ArrayList<>();
    private final List<Problem> problems = new ArrayList<>();
    private final List<JobId> exempt = new ArrayList<>();
    private final NodeView view;
    private final Path root;
    private @Nullable Checkpoint checkpoint;

    Tally(NodeView view, Path root) {
      this.view = view;
      this.root = root;
    }

    void add(Container container, Path specFile) {
      JobId id = NAMES.job(container.id().substring(0, 12));
      try {
        JsonNode spec = Json.read(view.host(), specFile, Excerpt.ofJson(this::used));
        Names names = Names.of(spec);
        if (names.podUid().isEmpty()) {
          throw new IOException(specFile + ": it names no pod");
        }
        id = names.id();
        Grants grants = Grants.ofSpec(spec);
        if (names.sandbox() || isTheClustersOwn(names, grants)) {
          claims.add(container.claim(id, null, view).as(Claim.Standing.SITE, List.of()));
          exempt.addAll(names.sandbox() ? List.of() : List.of(id));
          return;
        }
        checkpoint = checkpoint == null ? Checkpoint.read(view.host(), root) : checkpoint;
        Claim claim =
            container.claim(
                id, checkpoint.allocation(names.podUid(), names.container(), id, view), view);
        claims.add(claim);
        diagnoses.addAll(grants.diagnoses(claim.job(), container, view.inventory()));
      } catch (IOException e) {
        Claim claim = container.claim(id, null, view);
        claims.add(claim.as(Claim.Standing.PROVISIONAL, List.of()));
        problems.add(
            Problem.noAllocation(
                claim.job(),
                Errors.reason(e),
                "Declare its GPUs in /run/gpu-audit/allocations, or waive this."));
      }
    }

    private JsonNode used(JsonNode spec, Aliases aliases) {
      ObjectNode kept = Grants.usedOfSpec(spec, view.schedulers());
      Names.of(spec).writeTo(kept.putObject("annotations"), aliases);
      return kept;
    }

    /** Drivers, device plugins and kube-proxy need every device. Only admins can run pods there. */
    private static boolean isTheClustersOwn(Names names, Grants grants) {
      return names.isInSystemNamespace()
          && (grants.privileged() || grants.visibleDevices().isPresent());
    }
  }
}
