package gpuaudit.scheduler.kubernetes;

import gpuaudit.host.Stat;
import gpuaudit.model.snapshot.SchedulerNames;
import gpuaudit.model.snapshot.SchedulerState;
import gpuaudit.node.process.Daemon;
import gpuaudit.scheduler.NodeView;
import gpuaudit.scheduler.Scheduler;
import gpuaudit.scheduler.cdi.Cdi;
import gpuaudit.scheduler.container.Container;
import gpuaudit.scheduler.container.ContainerDiagnoser;
import gpuaudit.scheduler.container.Mps;
import gpuaudit.scheduler.container.Platform;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;

/** Collects the kubelet's containers, and what its device plugins and DRA drivers gave each. */
public final class Kubernetes implements Scheduler {
  public static final SchedulerNames NAMES =
      SchedulerNames.of("kubernetes", "Kubernetes", SchedulerNames.Role.POD_SCHEDULER)
          .startedBy("kubelet");

  /** The setting, in a report, that names the runtime handler without which a pod gets no GPU. */
  public static final String GPU_HANDLER = "RuntimeHandlerForGpus";

  /** Programs that have the kubelet built in. */
  private static final Map<String, String> EMBEDDERS =
      Map.of("k3s-server", "k3s", "k3s-agent", "k3s", "k3s", "k3s", "kubelite", "kubelite");

  @Override
  public SchedulerNames names() {
    return NAMES;
  }

  @Override
  public Optional<SchedulerState> read(NodeView view) {
    Optional<Daemon> kubelet = view.daemon("kubelet");
    boolean daemonSeen = kubelet.isPresent() || hasEmbeddedKubelet(view);
    Collection<Container> containers = Container.find(view);
    Mps mps = containers.isEmpty() ? Mps.NONE : Mps.find(view);
    Bundles bundles = new Bundles(view);
    List<PodContainer> running = new ArrayList<>();
    Map<Container, IOException> unread = new LinkedHashMap<>();
    for (Container container : containers) {
      Optional<Path> file = bundles.specOf(container);
      // With no kubelet in sight, the pod may be the one that we run in.
      if (file.isPresent() || (container.byPod() && daemonSeen)) {
        try {
          running.add(read(container, file, mps, view));
        } catch (IOException e) {
          unread.put(container, e);
        }
      }
    }
    if (!daemonSeen && running.isEmpty() && unread.isEmpty()) {
      return Optional.empty();
    }
    Cdi cdi = new Cdi(view.host());
    Kubelet books = new Kubelet(view, kubelet, running, cdi);
    PodClaims claims =
        new PodClaims(
            view, books, new ContainerDiagnoser(Platform.KUBERNETES, view, cdi, mps), running);
    unread.forEach(claims::addUnread);
    return Optional.of(claims.state(daemonSeen));
  }

  private static PodContainer read(Container container, Optional<Path> spec, Mps mps, NodeView view)
      throws IOException {
    Path file = spec.orElseThrow(() -> new IOException("no running shim has its bundle"));
    Stat stat = view.host().stat(file).orElseThrow(() -> new IOException(file + ": it has gone"));
    Path bundle = Objects.requireNonNull(file.getParent());
    return new PodContainer(container, PodSpec.read(view, file, mps), bundle, stat.modified());
  }

  private static boolean hasEmbeddedKubelet(NodeView view) {
    return view.processes().roots().stream()
        .filter(process -> EMBEDDERS.containsKey(process.name()))
        .anyMatch(
            process ->
                new Daemon(view.host(), process)
                    .isGenuine(Objects.requireNonNull(EMBEDDERS.get(process.name()))));
  }
}
