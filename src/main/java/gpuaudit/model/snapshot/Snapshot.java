package gpuaudit.model.snapshot;

import gpuaudit.model.evidence.Inventory;
import gpuaudit.model.evidence.Problem;
import java.time.Instant;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The node at one moment, as the collectors saw it.
 *
 * @param transientUnits the systemd units that were made at run time, not installed
 * @param schedulers the names of every scheduler that we know, present or not
 * @param states one for each that is present
 * @param missed set if a scheduler could not be read, so that any process may be one of its jobs'
 * @param problems what the collectors could not establish
 */
public record Snapshot(
    Instant time,
    int auditor,
    Inventory inventory,
    ProcessTable processes,
    CgroupMounts mounts,
    Users users,
    ExemptAccounts exempt,
    Set<String> transientUnits,
    List<SchedulerNames> schedulers,
    List<SchedulerState> states,
    @Nullable Problem missed,
    List<Problem> problems) {

  /** Whether anything but a container engine hands out GPUs here. */
  public boolean isScheduled() {
    return states.stream()
        .anyMatch(
            state ->
                schedulers.stream()
                    .anyMatch(
                        names -> names.schedules() && names.id().equals(state.facts().name())));
  }
}
