package gpuaudit.scheduler.kubernetes;

import gpuaudit.model.snapshot.Proc;
import gpuaudit.node.process.Daemon;
import gpuaudit.scheduler.NodeView;
import gpuaudit.scheduler.container.Container;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Finds a container's OCI bundle. Each distribution keeps them elsewhere, but the shim that watches
 * a container knows where.
 */
final class Bundles {
  private static final String SPEC = "config.json";
  private static final List<String> USUAL =
      List.of(
          "/run/containerd/io.containerd.runtime.v2.task/k8s.io/ID",
          "/run/containers/storage/overlay-containers/ID/userdata");

  private final NodeView view;
  private @Nullable List<Path> ofShims;

  Bundles(NodeView view) {
    this.view = view;
  }

  /** The config.json of a container that the kubelet has started. */
  Optional<Path> specOf(Container container) {
    String id = container.id();
    Predicate<Path> hasPods = dir -> container.byPod() || dir.endsWith("k8s.io");
    return firstSpec(USUAL.stream().map(path -> Path.of(path.replace("ID", id))))
        .or(() -> firstSpec(ofShims().stream().filter(hasPods).map(dir -> dir.resolve(id))))
        .or(() -> container.byPod() ? firstSpec(ofConmon(container)) : Optional.empty());
  }

  private Optional<Path> firstSpec(Stream<Path> bundles) {
    return bundles.map(dir -> dir.resolve(SPEC)).filter(view.host()::exists).findFirst();
  }

  /** A shim of containerd's works in one bundle, and the others of its namespace lie beside it. */
  private List<Path> ofShims() {
    if (ofShims == null) {
      ofShims =
          view.processes().roots().stream()
              .flatMap(process -> Daemon.named(view.host(), process, "containerd-shim").stream())
              .flatMap(shim -> shim.workingDirectory().map(Path::getParent).stream())
              .distinct()
              .toList();
    }
    return ofShims;
  }

  /** CRI-O starts a conmon for each container, as its parent. */
  private Stream<Path> ofConmon(Container container) {
    return container.processes().stream()
        .map(Proc::parent)
        .distinct()
        .flatMap(pid -> view.processes().find(pid).stream())
        .flatMap(parent -> Daemon.named(view.host(), parent, "conmon").stream())
        .flatMap(conmon -> conmon.option("-b").or(() -> conmon.option("--bundle")).stream())
        .map(Path::of);
  }
}
