package gpuaudit.scheduler;

import gpuaudit.host.Deadline;
import gpuaudit.host.ProcessTable;
import gpuaudit.model.Inventory;
import gpuaudit.model.SchedulerFacts;
import java.io.IOException;
import java.util.Collection;
import java.util.List;
import java.util.Optional;

/** Something that gives GPUs to jobs. An instance serves one scan, which may look twice. */
public interface Scheduler {
  /** Its jobs, their allocations and its own diagnosis; nothing if it is not present here. */
  Optional<Survey> survey(Scene scene) throws IOException;

  /** Its names for the GPUs, as far as this node can tell. This asks no controller. */
  default Optional<SchedulerFacts> describe(
      Inventory inventory, ProcessTable processes, Deadline deadline) {
    return Optional.empty();
  }

  /** A way to run canary jobs here, if it has one. {@code account} is the user's passwd entry. */
  default Optional<Submitter> submitter(
      ProcessTable processes, Submitter.Options options, List<String> account) {
    return Optional.empty();
  }

  /** Puts right whatever a probe's stay in these cgroup directories has upset. */
  default void tidy(Collection<String> entered, Deadline deadline) {}
}
