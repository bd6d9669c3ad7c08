package gpuaudit.scheduler.container;

import com.fasterxml.jackson.databind.JsonNode;
import gpuaudit.host.HostFiles;
import gpuaudit.host.JsonFiles;
import gpuaudit.host.Proc;
import gpuaudit.model.Diagnosis;
import gpuaudit.model.Problem;
import gpuaudit.model.SchedulerFacts;
import gpuaudit.model.Words;
import gpuaudit.scheduler.Claim;
import gpuaudit.scheduler.Scene;
import gpuaudit.scheduler.Scheduler;
import gpuaudit.scheduler.Survey;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.BinaryOperator;
import org.jspecify.annotations.Nullable;

/** Collects the kubelet's containers, and what its device plugins gave each. */
public final class Kubernetes implements Scheduler {
  private static final String NAME = "kubernetes";
  private static final List<String> SPECS =
      List.of(
          "/run/containerd/io.containerd.runtime.v2.task/k8s.io/ID/config.json",
          "/run/k3s/containerd/io.containerd.runtime.v2.task/k8s.io/ID/config.json",
          "/run/containers/storage/overlay-containers/ID/userdata/config.json");
  private static final Set<String> OPERATOR_NAMESPACES =
      Set.of("gpu-operator", "nvidia-gpu-operator", "gpu-operator-resources");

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

    String id() {
      return NAME + ":" + namespace + "/" + pod + "/" + container;
    }
  }

  @Override
  public Optional<Survey> survey(Scene scene) {
    Optional<Proc> kubelet = scene.processes().daemon("kubelet");
    Path root =
        Path.of(
            kubelet
                .flatMap(daemon -> Proc.option(daemon.commandLine(), "--root-dir"))
                .orElse("/var/lib/kubelet"));
    Tally tally = new Tally(scene, root);
    for (Running container : Running.find(scene)) {
      Optional<Path> spec =
          SPECS.stream()
              .map(path -> Path.of(path.replace("ID", container.id())))
              .filter(HostFiles::exists)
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
        new Survey(
            new SchedulerFacts(NAME, null),
            tally.claims,
            tally.diagnoses,
            tally.problems,
            true,
            notes));
  }

  /** What has been found in one survey. */
  private static final class Tally {
    private final List<Claim> claims = new ArrayList<>();
    private final List<Diagnosis> diagnoses = new ArrayList<>();
    private final List<Problem> problems = new ArrayList<>();
    private final List<String> exempt = new ArrayList<>();
    private final Scene scene;
    private final Path root;
    private @Nullable Checkpoint checkpoint;

    Tally(Scene scene, Path root) {
      this.scene = scene;
      this.root = root;
    }

    void add(Running container, Path specFile) {
      String id = NAME + ":" + container.id().substring(0, 12);
      try {
        JsonNode spec = JsonFiles.read(specFile);
        Names names = Names.of(spec);
        if (names.podUid().isEmpty()) {
          throw new IOException(specFile + ": it names no pod");
        }
        id = names.id();
        Grants grants = Grants.ofSpec(spec);
        if (names.sandbox() || isTheClustersOwn(names, grants)) {
          claims.add(container.claim(id, null, scene).as(Claim.Standing.SITE, List.of()));
          exempt.addAll(names.sandbox() ? List.of() : List.of(id));
          return;
        }
        checkpoint = checkpoint == null ? Checkpoint.read(root) : checkpoint;
        Claim claim =
            container.claim(
                id, checkpoint.allocation(names.podUid(), names.container(), id, scene), scene);
        claims.add(claim);
        diagnoses.addAll(grants.diagnoses(claim.job(), container, scene.inventory()));
      } catch (IOException e) {
        Claim claim = container.claim(id, null, scene);
        claims.add(claim.as(Claim.Standing.PROVISIONAL, List.of()));
        problems.add(
            Problem.noAllocation(
                claim.job(),
                HostFiles.reason(e),
                "Declare its GPUs in /run/gpu-audit/allocations, or waive this."));
      }
    }

    /** Drivers, device plugins and kube-proxy need every device. Only admins can run pods there. */
    private static boolean isTheClustersOwn(Names names, Grants grants) {
      return (OPERATOR_NAMESPACES.contains(names.namespace())
              || names.namespace().equals("kube-system"))
          && (grants.privileged() || grants.visibleDevices().isPresent());
    }
  }
}
