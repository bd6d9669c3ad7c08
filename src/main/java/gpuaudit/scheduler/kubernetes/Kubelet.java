package gpuaudit.scheduler.kubernetes;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import gpuaudit.host.Excerpt;
import gpuaudit.host.Json;
import gpuaudit.node.process.Daemon;
import gpuaudit.scheduler.NodeView;
import gpuaudit.scheduler.cdi.Cdi;
import gpuaudit.scheduler.container.NodeAgent;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** The kubelet's books: what it has given to which pod, and which pods it still has. */
final class Kubelet implements NodeAgent {
  static final Path USUAL_ROOT = Path.of("/var/lib/kubelet");

  /** From Kubernetes 1.33 on. It is written as each pod is admitted, without the deleted ones. */
  private static final String ADMITTED = "allocated_pods_state";

  private static final Excerpt POD_UIDS =
      Excerpt.ofJson(
          (state, aliases) -> {
            ObjectNode pods = Json.only(state);
            podsIn(state).forEach(pods::putObject);
            return Json.only(state).put("data", Json.only(state).set("entries", pods).toString());
          });

  private final NodeView view;
  private final Path root;
  private final Cdi cdi;
  private final DraDrivers drivers;
  private @Nullable Checkpoint checkpoint;
  private @Nullable DraState dra;
  private @Nullable List<String> admitted;

  /** k3s and MicroK8s have the kubelet built in, so there only the pods' mounts show its root. */
  Kubelet(NodeView view, Optional<Daemon> daemon, List<PodContainer> running, Cdi cdi) {
    this.view = view;
    this.cdi = cdi;
    Optional<String> named =
        daemon.isPresent()
            ? daemon.get().option("--root-dir")
            : running.stream()
                .sorted(Comparator.comparing(each -> !each.spec().isInSystemNamespace()))
                .map(each -> each.spec().kubeletRoot())
                .filter(dir -> !dir.isEmpty())
                .findFirst();
    root = named.map(Path::of).orElse(USUAL_ROOT);
    drivers = new DraDrivers(view.host(), root);
  }

  /** For once a booking has been looked up. */
  Checkpoint checkpointAsRead() {
    return Objects.requireNonNull(checkpoint);
  }

  Path claimsFile() {
    return root.resolve(DraState.NAME);
  }

  private Checkpoint checkpoint() throws IOException {
    if (checkpoint == null) {
      checkpoint = Checkpoint.read(view.host(), root);
    }
    return checkpoint;
  }

  private DraState dra() throws IOException {
    if (dra == null) {
      dra = DraState.read(view.host(), root);
    }
    return dra;
  }

  List<Booking> byPlugins(PodSpec spec) throws IOException {
    String container = spec.sandbox() ? null : spec.container();
    return checkpoint().bookings(spec.podUid(), container, spec.job(), cdi, view);
  }

  /** Those of all the containers of its pod. */
  List<Booking> byPodsPlugins(PodSpec spec) throws IOException {
    return checkpoint().bookings(spec.podUid(), null, spec.job(), cdi, view);
  }

  /** Those of the whole pod. The kubelet does not record which container uses a claim. */
  List<Booking> byClaims(PodSpec spec) throws IOException {
    return dra().bookings(spec.podUid(), cdi, view.inventory(), drivers);
  }

  DraDrivers drivers() {
    return drivers;
  }

  Path admissions() {
    return root.resolve(ADMITTED);
  }

  /** The pods that it had at the last admission; none if it does not say. */
  List<String> admitted() {
    if (admitted == null) {
      try {
        admitted = podsIn(Json.read(view.host(), admissions(), POD_UIDS));
      } catch (IOException | UncheckedIOException e) {
        admitted = List.of();
      }
    }
    return admitted;
  }

  private static List<String> podsIn(JsonNode state) {
    try {
      return Json.parse(state.path("data").asText(), ADMITTED)
          .path("entries")
          .propertyStream()
          .map(Map.Entry::getKey)
          .toList();
    } catch (IOException e) {
      return List.of();
    }
  }

  @Override
  public boolean mayHaveDevicePlugin() {
    try {
      return checkpoint().resources().stream().anyMatch(name -> name.startsWith("nvidia.com/"));
    } catch (IOException | UncheckedIOException unknown) {
      return true;
    }
  }

  @Override
  public boolean pinsCpus() {
    Pattern policy = Pattern.compile("\"policyName\":\\s*\"static\"");
    return view.host()
        .ifReadable(root.resolve("cpu_manager_state"), Excerpt.matching(policy))
        .filter(text -> policy.matcher(text).find())
        .isPresent();
  }
}
