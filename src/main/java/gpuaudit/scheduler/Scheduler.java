package gpuaudit.scheduler;

import gpuaudit.host.Cleanup;
import gpuaudit.host.Deadline;
import gpuaudit.host.Host;
import gpuaudit.model.evidence.Inventory;
import gpuaudit.model.evidence.SchedulerFacts;
import gpuaudit.model.snapshot.Account;
import gpuaudit.model.snapshot.ProcessTable;
import gpuaudit.model.snapshot.SchedulerNames;
import gpuaudit.model.snapshot.SchedulerState;
import gpuaudit.scheduler.canary.Submitter;
import java.io.IOException;
import java.util.Collection;
import java.util.Optional;

/** Something that gives GPUs to jobs. An instance serves one pass of one scan. */
public interface Scheduler {
  SchedulerNames names();

  /** Its jobs, their allocations and its own diagnosis; nothing if it is not present here. */
  Optional<SchedulerState> read(NodeView view) throws IOException;

  /** Its names for the GPUs, as far as this node can tell. This asks no controller. */
  default Optional<SchedulerFacts> describe(
      Host host, Inventory inventory, ProcessTable processes, Deadline deadline) {
    return Optional.empty();
  }

  /** What it tells a job in its environment. */
  default Optional<JobVariables> variables() {
    return Optional.empty();
  }

  /** A way to run canary jobs here as this user, if it has one. */
  default Optional<Submitter> submitter(
      Host host, ProcessTable processes, Submitter.Options options, Account user) {
    return Optional.empty();
  }

  /** A way to take this node out of its service, if it has one. */
  default Optional<Drainer> drainer(Host host, ProcessTable processes, Deadline deadline) {
    return Optional.empty();
  }

  /** Puts right whatever a probe's stay in these cgroup directories has upset. */
  default void tidy(Cleanup cleanup, Collection<String> entered, Deadline deadline) {}
}
