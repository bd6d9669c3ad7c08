package gpuaudit.host;

import java.time.Duration;

/**
 * How a run's time is shared out. Each phase may use this part of the time that is left when it
 * starts, so one that hangs leaves the later ones time to say so.
 */
public enum Budget {
  CONFIG(0.3),
  /** Waiting for an earlier {@code check} to end. */
  LOCK(0.5),
  /** Of {@code check}. The rest is for the cache and the log. */
  CHECKED_SCAN(0.95),
  /** The first pass, or a second over some jobs. A whole second pass has all that is left. */
  PASS(0.8),

  // The phases of a pass, in order.
  PROCESSES(0.5),
  /** After this part of its time, the process list is read user by user. */
  PROCESSES_IN_ORDER(0.7),
  INVENTORY(0.5),
  /** Of the inventory. The rest is for ending a reader that is stuck, and for the healthy GPUs. */
  DRIVER(0.7),
  ACCOUNTS(0.3),
  /** Looking up exempt names, which goes on while the schedulers are asked. */
  EXEMPTIONS(0.5),
  SCHEDULERS(0.65),
  /** One of several questions to a scheduler or a tool. */
  QUESTION(0.5),
  /** Of the schedulers' time. It takes seconds on a node with idle GPUs. */
  NVIDIA_SMI(0.85),
  PROGRAMS(0.3),
  /** Running the device programs beside the probes. The rest are run when they are judged. */
  RUNNING(0.1),
  DECODING(0.5),
  /** Waiting to learn which GPUs are open, and so awake. */
  AWAKE(0.1),
  PROBES(0.8),
  /** Asking the drivers who computes. nvidia-smi can take seconds. */
  USE(0.8),
  /** Waiting for the end of a step whose cgroup a probe may have kept from being removed. */
  LEFTOVERS(0.6),

  /** Of {@code accept}, before the canaries. */
  WAKING(0.5),
  /** Of {@code accept}. The rest is for cancelling them, and for the last scan. */
  CANARIES(0.85),
  /** Of {@code capture}. The rest is for what a replay under another config could ask. */
  CAPTURED_SCAN(0.5),
  /** Of {@code fleet}. */
  NODE_LIST(0.5),

  /** For work that another thread waits for: it must give up first, to return what it has. */
  WITH_MARGIN(0.9);

  private final double share;

  Budget(double share) {
    this.share = share;
  }

  /** When this phase must end, if it starts now. */
  public Deadline of(Deadline whole) {
    return whole.atMost(Duration.ofMillis((long) (whole.millisLeft() * share)));
  }
}
