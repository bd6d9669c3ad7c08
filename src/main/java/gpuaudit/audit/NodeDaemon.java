package gpuaudit.audit;

import gpuaudit.model.evidence.JobId;
import gpuaudit.model.snapshot.Claim;
import gpuaudit.model.snapshot.Proc;
import gpuaudit.model.snapshot.SchedulerNames;
import gpuaudit.model.snapshot.SchedulerState;
import gpuaudit.model.snapshot.Snapshot;
import gpuaudit.node.process.Daemon;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * The daemon that starts this node's jobs.
 *
 * @param name its scheduler, pid and start time. Where jobs have no such daemon, only the scheduler
 * @param jobs the running jobs that started after it
 */
record NodeDaemon(String name, Set<JobId> jobs) {
  static NodeDaemon of(Snapshot snapshot) {
    for (SchedulerState state : snapshot.states()) {
      String scheduler = state.facts().name();
      for (SchedulerNames names : snapshot.schedulers()) {
        String program = names.nodeDaemon();
        if (program != null
            && names.id().equals(scheduler)
            && (names.schedules() || !snapshot.isScheduled())) {
          Proc daemon =
              Daemon.oldestOf(snapshot.processes(), snapshot.users(), program).orElse(null);
          if (daemon != null) {
            return new NodeDaemon(
                scheduler + " " + daemon.identity(),
                startedSince(daemon.startTicks(), Stream.of(state)));
          }
          // Some distributions have the kubelet built into another program.
          return state.daemonSeen()
              ? new NodeDaemon(scheduler, startedSince(0, Stream.of(state)))
              : new NodeDaemon(scheduler + " is down", Set.of());
        }
      }
    }
    return new NodeDaemon("none", startedSince(0, snapshot.states().stream()));
  }

  private static Set<JobId> startedSince(long ticks, Stream<SchedulerState> states) {
    return states
        .flatMap(state -> state.claims().stream())
        .filter(claim -> claim.processes().allMatch(process -> process.startTicks() >= ticks))
        .map(Claim::id)
        .collect(Collectors.toSet());
  }
}
