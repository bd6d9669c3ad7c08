package gpuaudit.host;

import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;

/** The threads of one scan. Closing it cancels whatever they still do, so scans leave nothing. */
public final class Workers implements AutoCloseable {
  /** Enough for a cancelled worker to end the program that it runs. */
  private static final long WIND_DOWN_MILLIS = 200;

  private final ExecutorService threads = Executors.newCachedThreadPool(Workers::thread);

  /** A daemon, since one that is stuck in a sick driver or a dead mount must not keep us alive. */
  static Thread thread(Runnable work) {
    Thread thread = new Thread(work, "gpu-audit-worker");
    thread.setDaemon(true);
    return thread;
  }

  /** The same moment, for work that runs on these threads. */
  public Deadline until(Deadline deadline) {
    return deadline.on(threads);
  }

  @Override
  public void close() {
    threads.shutdownNow();
    try {
      threads.awaitTermination(WIND_DOWN_MILLIS, TimeUnit.MILLISECONDS);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }
}
