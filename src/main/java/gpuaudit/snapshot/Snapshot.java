package gpuaudit.snapshot;

import gpuaudit.evidence.Inventory;
import gpuaudit.evidence.Problem;
import java.time.Instant;
import java.util.List;

/**
 * The node at one moment, as the collectors saw it.
 *
 * @param schedulers the names of every scheduler that we know, present or not
 * @param surveys one for each that is present
 * @param problems what the collectors could not establish
 */
public record Snapshot(
    Instant time,
    int auditor,
    Inventory inventory,
    ProcessTable processes,
    CgroupMounts mounts,
    Users users,
    Staff staff,
    List<SchedulerNames> schedulers,
    List<Survey> surveys,
    List<Problem> problems) {}
