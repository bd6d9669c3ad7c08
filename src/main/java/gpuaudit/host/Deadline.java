package gpuaudit.host;

import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/** A moment by which work must be done, and a way to hold blocking work to it. */
public final class Deadline {
  // Daemon threads: one that is stuck in a sick driver or a dead mount must not keep us alive.
  private static final ExecutorService THREADS =
      Executors.newCachedThreadPool(
          work -> {
            Thread thread = new Thread(work, "gpu-audit-worker");
            thread.setDaemon(true);
            return thread;
          });

  private final long nanos;

  private Deadline(long nanos) {
    this.nanos = nanos;
  }

  public static Deadline in(Duration time) {
    return new Deadline(System.nanoTime() + time.toNanos());
  }

  public long millisLeft() {
    return Math.max(0, (nanos - System.nanoTime()) / 1_000_000);
  }

  public boolean passed() {
    return millisLeft() == 0;
  }

  /** An earlier deadline that leaves the rest of the time to whatever comes after. */
  public Deadline share(double part) {
    return in(Duration.ofMillis((long) (millisLeft() * part)));
  }

  /** A later deadline or, with a negative time, an earlier one. */
  public Deadline plus(Duration time) {
    return new Deadline(nanos + time.toNanos());
  }

  public Deadline atMost(Duration time) {
    return time.toMillis() < millisLeft() ? in(time) : this;
  }

  /** Starts work in the background, to be collected with {@link #await}. */
  public static <T> Future<T> start(Callable<T> work) {
    return THREADS.submit(work);
  }

  /** Runs work that may block for ever, and abandons it at the deadline. */
  public <T> T call(String what, Callable<T> work) throws IOException {
    return await(what, start(work));
  }

  public <T> T await(String what, Future<T> work) throws IOException {
    try {
      return work.get(millisLeft(), TimeUnit.MILLISECONDS);
    } catch (TimeoutException e) {
      throw new IOException(what + " did not finish in time", e);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new IOException(what + " was interrupted", e);
    } catch (ExecutionException e) {
      if (e.getCause() instanceof IOException failure) {
        throw failure;
      }
      throw new IOException(what + " failed: " + e.getCause(), e);
    }
  }

  /** Sleeps a little between polls. Returns false once there is no time for another. */
  public boolean pause(long millis) {
    try {
      Thread.sleep(Math.min(millis, millisLeft()));
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      return false;
    }
    return !passed();
  }
}
