package gpuaudit.collect.scheduler.container;

import gpuaudit.snapshot.Proc;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;

/**
 * A running container of a pod, or its sandbox.
 *
 * @param created when its runtime wrote its bundle
 */
record PodContainer(Container container, PodSpec spec, Path bundle, Instant created) {
  /** Longer than any runtime takes to set a container up. */
  private static final Duration SET_UP = Duration.ofSeconds(30);

  /** runc joins the cgroup before that has its policy. Any process can take its name, though. */
  boolean isBeingSetUp(Instant now) {
    return now.isBefore(created.plus(SET_UP))
        && container.processes().stream().allMatch(process -> process.name().startsWith("runc"));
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
