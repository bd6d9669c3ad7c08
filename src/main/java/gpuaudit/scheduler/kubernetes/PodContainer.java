package gpuaudit.scheduler.kubernetes;

import gpuaudit.model.snapshot.Proc;
import gpuaudit.scheduler.Grace;
import gpuaudit.scheduler.NodeView;
import gpuaudit.scheduler.container.Container;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.function.Predicate;

/**
 * A running container of a pod, or its sandbox.
 *
 * @param created when its runtime wrote its bundle
 */
public record PodContainer(Container container, PodSpec spec, Path bundle, Instant created) {
  /** Longer than any runtime takes to set a container up. */
  private static final Duration SET_UP = Duration.ofSeconds(30);

  /** runc makes the first process in three stages. */
  private static final int STAGES = 3;

  /**
   * The first process joins the cgroup before that has its policy. Until then its parent is the
   * runtime, outside the container, which a tenant can't arrange as it can a name.
   */
  boolean isBeingSetUp(NodeView view) {
    List<Proc> own = container.processes();
    Predicate<Proc> runtime =
        process -> process.name().matches("(runc|crun).*") && !own.contains(process);
    boolean underRuntime =
        own.size() <= STAGES
            && own.stream()
                .allMatch(
                    process -> view.processes().ancestors(process).stream().anyMatch(runtime));
    // It then waits to be started. No tenant chooses the name of a sandbox's process.
    boolean waiting =
        spec.sandbox() && own.size() == 1 && own.get(0).name().equals("runc:[2:INIT]");
    return new Grace(created, SET_UP).holds(view) && (underRuntime || waiting);
  }

  /** Under gVisor or Kata, all of a pod's work is done by the processes of its sandbox. */
  boolean onlyPauses() {
    List<Proc> processes = container.processes();
    return processes.size() == 1
        && List.of("pause", spec.command()).contains(processes.get(0).name());
  }

  boolean isInPodOf(PodContainer other) {
    return spec.podUid().equals(other.spec.podUid());
  }
}
