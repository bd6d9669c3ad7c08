package gpuaudit.scheduler.engine;

import gpuaudit.host.Aliases;
import gpuaudit.model.evidence.Allocation;
import gpuaudit.model.evidence.Basis;
import gpuaudit.model.evidence.Diagnosis;
import gpuaudit.model.evidence.JobId;
import gpuaudit.model.evidence.Problem;
import gpuaudit.model.snapshot.Claim;
import gpuaudit.model.snapshot.SchedulerNames;
import gpuaudit.model.snapshot.SchedulerState;
import gpuaudit.model.snapshot.WellKnown;
import gpuaudit.model.snapshot.Workload;
import gpuaudit.scheduler.NodeView;
import gpuaudit.scheduler.Scheduler;
import gpuaudit.scheduler.cdi.Cdi;
import gpuaudit.scheduler.container.Container;
import gpuaudit.scheduler.container.ContainerDiagnoser;
import gpuaudit.scheduler.container.ContainerSpec;
import gpuaudit.scheduler.container.Mps;
import gpuaudit.scheduler.container.NodeAgent;
import gpuaudit.scheduler.container.Platform;
import gpuaudit.scheduler.container.Runtimes;
import gpuaudit.text.Errors;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A container engine with no scheduler above it: what a container requested is its allocation. */
public abstract class Engine implements Scheduler {
  /**
   * What the engine has on record for a container.
   *
   * @param site why it is the site's own, if the engine's record shows that
   */
  record Setup(
      String name,
      Path source,
      Requested requested,
      ContainerSpec started,
      List<JobId> startedBy,
      @Nullable Basis site) {}

  private final SchedulerNames names;
  private final Platform platform;
  private final String socket;

  /** {@code socket} is where it takes orders, if it listens. */
  Engine(SchedulerNames names, Platform platform, String socket) {
    this.names = names;
    this.platform = platform;
    this.socket = socket;
  }

  @Override
  public final SchedulerNames names() {
    return names;
  }

  /** The program that runs a container which names none, if that is not the engine's own. */
  Optional<String> defaultRuntime(NodeView view) throws IOException {
    return Optional.empty();
  }

  /** Nothing if the container is another engine's. */
  abstract Optional<Setup> setup(Container container, NodeView view, Cdi cdi, Mps mps)
      throws IOException;

  @Override
  public final Optional<SchedulerState> read(NodeView view) {
    List<Claim> claims = new ArrayList<>();
    List<Problem> problems = new ArrayList<>();
    Collection<Container> containers = Container.find(view);
    Cdi cdi = new Cdi(view.host());
    Mps mps = containers.isEmpty() ? Mps.NONE : Mps.find(view);
    ContainerDiagnoser diagnoser = new ContainerDiagnoser(platform, view, cdi, mps);
    for (Container container : containers) {
      try {
        Setup setup = container.byPod() ? null : setup(container, view, cdi, mps).orElse(null);
        if (setup == null) {
          continue;
        }
        JobId id = names.job(setup.name());
        Allocation allocation =
            setup
                .requested()
                .allocation(setup.source(), id, view)
                .withSharedNodesIf(setup.started().needsSharedNodes(view.inventory()));
        Workload workload = new Workload(false, setup.name(), setup.startedBy(), setup.site());
        Claim claim =
            container.claim(id, allocation, view).as(Claim.Precedence.GUEST).running(workload);
        claims.add(claim);
        diagnoser.add(claim, container, setup.started());
        if (!setup.requested().unusable().isEmpty()) {
          diagnoser.addStranded(claim.job(), setup.requested().unusable());
        }
      } catch (IOException e) {
        // Its record might have shown it to be the site's or a job's, so it is accused of nothing.
        Claim claim = container.claim(names.job(container.id().substring(0, 12)), null, view);
        claims.add(claim.as(Claim.Precedence.PROVISIONAL));
        problems.add(
            Problem.noAllocation(
                claim.job(), Errors.reason(e), "Check that the engine can inspect the container."));
      }
    }
    String daemon = names.nodeDaemon();
    boolean running = daemon != null && view.daemon(daemon).isPresent();
    SchedulerState.Socket listening =
        view.host()
            .stat(Path.of(socket))
            .map(stat -> new SchedulerState.Socket(socket, stat.mode()))
            .orElse(null);
    if (claims.isEmpty() && !running) {
      return Optional.empty();
    }
    List<Diagnosis> diagnoses =
        diagnoser.finish(NodeAgent.NONE, () -> Runtimes.of(defaultRuntime(view)));
    problems.addAll(diagnoser.problems());
    return Optional.of(
        new SchedulerState(names.facts(null), claims, diagnoses, problems, running, listening));
  }

  /** Whether an image is that of a well-known exporter, whatever its registry and its tag. */
  public static boolean isExporter(String image) {
    return WellKnown.EXPORTERS.has(image.replaceFirst("@.*", "").replaceAll(".*/|:[^/]*$", ""));
  }

  /** What a bundle keeps of an image's name. */
  public static String usedOfImage(String image) {
    return isExporter(image) ? "dcgm-exporter" : "";
  }

  /** What a bundle calls a container. */
  static String alias(String name, Aliases aliases) {
    return aliases.of(Aliases.Kind.CONTAINER, name);
  }
}
