package gpuaudit.host;

import gpuaudit.text.Io;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.InvalidPathException;
import java.time.Duration;
import java.util.Objects;
import java.util.concurrent.Callable;
import java.util.concurrent.CancellationException;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/** A moment by which work must be done, and a way to hold blocking work to it. */
public final class Deadline {
  private final long nanos;
  private final Executor executor;

  private Deadline(long nanos, Executor executor) {
    this.nanos = nanos;
    this.executor = executor;
  }

  /** Until {@link Workers} takes it over, each piece of work gets a thread of its own. */
  public static Deadline in(Duration time) {
    return new Deadline(System.nanoTime() + time.toNanos(), work -> Workers.thread(work).start());
  }

  Deadline on(Executor other) {
    return new Deadline(nanos, other);
  }

  public long millisLeft() {
    return Math.max(0, (nanos - System.nanoTime()) / 1_000_000);
  }

  public boolean passed() {
    return millisLeft() == 0;
  }

  /** A later deadline or, with a negative time, an earlier one. */
  public Deadline plus(Duration time) {
    return new Deadline(nanos + time.toNanos(), executor);
  }

  public Deadline atMost(Duration time) {
    return time.toMillis() < millisLeft()
        ? new Deadline(System.nanoTime() + time.toNanos(), executor)
        : this;
  }

  /** Starts work in the background, to be collected with {@link #await}. */
  public <T> Future<T> start(Callable<T> work) {
    FutureTask<T> task = new FutureTask<>(work);
    try {
      executor.execute(task);
    } catch (RejectedExecutionException scanIsOver) {
      task.cancel(false);
    }
    return task;
  }

  /** Runs work that may block for ever, and abandons it at the deadline. */
  public <T> T call(String what, Callable<T> work) throws IOException {
    return await(what, start(work));
  }

  /** The same for work without a result. */
  public void run(String what, Io.Step work) throws IOException {
    call(
        what,
        () -> {
          work.run();
          return true;
        });
  }

  public <T> T await(String what, Future<T> work) throws IOException {
    try {
      return work.get(millisLeft(), TimeUnit.MILLISECONDS);
    } catch (TimeoutException | CancellationException e) {
      throw new IOException(what + " did not finish in time", e);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new IOException(what + " was interrupted", e);
    } catch (ExecutionException e) {
      if (e.getCause() instanceof IOException failure) {
        throw failure;
      }
      if (e.getCause() instanceof UncheckedIOException failure) {
        throw new IOException(failure.getMessage(), failure);
      }
      // Paths come from the node's files or from a bundle, so a bad one is no bug of ours.
      if (e.getCause() instanceof InvalidPathException failure) {
        throw new IOException("no file can have the path " + failure.getInput(), failure);
      }
      // The JVM says this when the node will not give it another thread.
      if (e.getCause() instanceof OutOfMemoryError failure) {
        throw new IOException("out of memory or threads: " + failure.getMessage(), failure);
      }
      throw new InternalFault(Objects.requireNonNullElse(e.getCause(), e));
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
