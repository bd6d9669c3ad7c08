package gpuaudit.command.health;

import gpuaudit.host.Deadline;
import gpuaudit.host.live.Self;
import gpuaudit.scheduler.Drainer;
import gpuaudit.text.Io;
import java.io.IOException;
import java.time.Duration;
import java.util.Optional;
import java.util.function.Consumer;

/**
 * Lets canaries onto a node that we have drained, and no other job. A drained node starts nothing,
 * so it is reserved, put in service, and drained again afterwards. If the test dies meanwhile, the
 * reservation goes on keeping jobs off, and the next test or health check clears up.
 */
public final class Trial implements AutoCloseable {
  private static final Duration CLEAN_UP = Duration.ofSeconds(15);

  private final Drainer drainer;
  private final HealthState memory;
  private final Consumer<String> log;
  private String reservation = "";
  private boolean closed;

  private Trial(Drainer drainer, HealthState memory, Consumer<String> log) {
    this.drainer = drainer;
    this.memory = memory;
    this.log = log;
  }

  /** Whether the node is out of service for no reason but ours. */
  public static boolean isNeeded(Drainer.State state) {
    return state.drained() && Hold.cameFromUs(state.reason());
  }

  /** Nothing unless the node is drained by us. */
  public static Optional<Trial> begin(
      Drainer drainer, String user, HealthState memory, Deadline deadline, Consumer<String> log)
      throws IOException {
    if (isRunning(memory)) {
      throw new IOException("another acceptance test is running on this drained node");
    }
    end(drainer, memory, deadline);
    Drainer.State state = drainer.state(deadline);
    if (!isNeeded(state)) {
      return Optional.empty();
    }
    Trial trial = new Trial(drainer, memory, log);
    Runtime.getRuntime().addShutdownHook(new Thread(trial::close));
    try {
      trial.open(user, state.reason(), deadline);
    } catch (IOException e) {
      trial.close();
      throw e;
    }
    return Optional.of(trial);
  }

  /** Synchronized with {@link #close}, so that a signal can't leave the node in service. */
  private synchronized void open(String user, String reason, Deadline deadline) throws IOException {
    if (closed) {
      throw new IOException("the test was stopped");
    }
    memory.write(HealthState.TRIAL, Self.identity() + "\n" + reason + "\n");
    reservation = drainer.reserve(user, deadline);
    drainer.resume(deadline);
    log.accept(
        drainer.node()
            + " is drained by gpu-audit, and is reserved for the canaries until the test ends");
  }

  public synchronized String reservation() {
    return reservation;
  }

  static boolean isRunning(HealthState memory) {
    return memory
        .read(HealthState.TRIAL)
        .flatMap(text -> text.lines().findFirst())
        .filter(Self::isRunning)
        .isPresent();
  }

  /** Puts the node back as it was before a trial, if there has been one. */
  static void end(Drainer drainer, HealthState memory, Deadline deadline) throws IOException {
    Optional<String> marker = memory.read(HealthState.TRIAL);
    if (marker.isEmpty()) {
      return;
    }
    // A reason that somebody has given meanwhile stands.
    if (drainer.state(deadline).inService()) {
      drainer.drain(
          marker.get().lines().skip(1).findFirst().orElse(Hold.MARK + " drained"), deadline);
    }
    drainer.unreserve(deadline);
    memory.remove(HealthState.TRIAL);
  }

  @Override
  public synchronized void close() {
    if (closed) {
      return;
    }
    closed = true;
    Io.attempt(
        log,
        "the node is still reserved, until the next test or health check",
        () -> end(drainer, memory, Deadline.in(CLEAN_UP)));
  }
}
