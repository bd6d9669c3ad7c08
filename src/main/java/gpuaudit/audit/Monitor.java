package gpuaudit.audit;

import gpuaudit.host.Deadline;
import gpuaudit.host.HostFiles;
import gpuaudit.host.RunLock;
import gpuaudit.host.Self;
import gpuaudit.model.Report;
import gpuaudit.scheduler.Answers;
import java.io.IOException;
import java.util.Optional;
import java.util.function.Consumer;

/**
 * The scan as it runs unattended: one at a time, from remembered answers, with a log of changes.
 */
public final class Monitor {
  private Monitor() {}

  /**
   * Nothing if an earlier run is still going.
   *
   * @param complaints told of trouble with the cache or the log, which never changes the verdict
   */
  public static Optional<Report> run(
      Scan.Request request, boolean useCache, Deadline deadline, Consumer<String> complaints) {
    if (!Self.isRoot()) {
      return Optional.of(Scan.run(request, deadline).report());
    }
    Optional<RunLock> lock;
    try {
      lock = RunLock.take(deadline.share(0.5));
    } catch (IOException e) {
      complaints.accept("running without the cache: " + HostFiles.reason(e));
      return Optional.of(Scan.run(request, deadline).report());
    }
    if (lock.isEmpty()) {
      return Optional.empty();
    }
    Answers answers = useCache ? Answers.fromCache() : new Answers();
    Report report = new Scan(request, answers).run(deadline.share(0.95)).report();
    try {
      answers.saveToCache();
      FindingLog.update(report, deadline);
      lock.get().release();
    } catch (IOException e) {
      complaints.accept("the cache or the log was not updated: " + HostFiles.reason(e));
    }
    return Optional.of(report);
  }
}
