package gpuaudit.monitor;

import gpuaudit.collect.scheduler.AnswerCache;
import gpuaudit.findings.Report;
import gpuaudit.host.Budget;
import gpuaudit.host.Deadline;
import gpuaudit.host.Excerpt;
import gpuaudit.host.Host;
import gpuaudit.host.Trust;
import gpuaudit.host.live.RunDirectory;
import gpuaudit.host.live.RunLock;
import gpuaudit.scan.Scan;
import gpuaudit.text.Errors;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Optional;
import java.util.function.Consumer;

/**
 * The scan as it runs unattended: one at a time, from remembered answers, with a log of changes.
 */
public final class Monitor {
  private static final Path ANSWERS = Path.of("/run/gpu-audit/cache/answers");

  private Monitor() {}

  /**
   * Nothing if an earlier run is still going.
   *
   * @param complaints told of trouble with the cache or the log, which never changes the verdict
   */
  public static Optional<Report> run(
      Host host,
      Scan.Request request,
      boolean useCache,
      Deadline deadline,
      Consumer<String> complaints) {
    if (!host.auditor().root()) {
      return Optional.of(Scan.run(host, request, deadline).report());
    }
    Optional<RunLock> lock;
    try {
      lock = RunLock.take(Budget.LOCK.of(deadline));
    } catch (IOException e) {
      complaints.accept("running without the cache: " + Errors.reason(e));
      return Optional.of(Scan.run(host, request, deadline).report());
    }
    if (lock.isEmpty()) {
      return Optional.empty();
    }
    AnswerCache answers = useCache ? savedAnswers(host) : new AnswerCache(host.now());
    Report report = Scan.run(host, request, answers, Budget.CHECKED_SCAN.of(deadline)).report();
    try {
      Optional<String> changes = answers.changes();
      if (changes.isPresent()) {
        RunDirectory.write(ANSWERS, changes.get());
      }
      FindingLog.update(host, report, deadline);
      lock.get().release();
    } catch (IOException e) {
      complaints.accept("the cache or the log was not updated: " + Errors.reason(e));
    }
    return Optional.of(report);
  }

  /** A cache that is not root's alone is empty. */
  private static AnswerCache savedAnswers(Host host) {
    try {
      Trust.requireRootOnly(host, ANSWERS);
      return AnswerCache.parse(host.text(ANSWERS, Excerpt.WHOLE), host.now());
    } catch (IOException unusable) {
      return new AnswerCache(host.now());
    }
  }
}
