package gpuaudit.command.monitor;

import gpuaudit.audit.Scan;
import gpuaudit.command.history.HistoryWriter;
import gpuaudit.command.history.Trigger;
import gpuaudit.host.AnswerCache;
import gpuaudit.host.Budget;
import gpuaudit.host.Deadline;
import gpuaudit.host.Host;
import gpuaudit.host.live.RunLock;
import gpuaudit.model.evidence.JobId;
import gpuaudit.model.report.Report;
import gpuaudit.text.Errors;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Future;
import java.util.function.Consumer;

/**
 * The scan as it runs unattended: one at a time, from remembered answers, with a log and a history.
 */
public final class Monitor {
  private static final Duration PATIENCE = Duration.ofSeconds(2);

  private final Host host;
  private final boolean useCache;
  private final Consumer<String> complaints;

  private final Path cache;
  private final Path history;
  private final StateFile savedAnswers;
  private final FindingLog log;

  /** Work around the scan, whose failure never changes the verdict or stops the other work. */
  private interface Chore {
    void run() throws IOException;
  }

  /** {@code complaints} is told of trouble with the cache, the log or the history. */
  public Monitor(Host host, boolean useCache, Consumer<String> complaints) {
    this(host, useCache, Path.of("/run/gpu-audit/cache"), HistoryWriter.DIRECTORY, complaints);
  }

  /** With its state in these directories. */
  public Monitor(
      Host host, boolean useCache, Path cache, Path history, Consumer<String> complaints) {
    this.cache = cache;
    this.history = history;
    // The number is that of the format. A release that finds another's answers may fail on them.
    savedAnswers = new StateFile(cache.resolve("answers-2"));
    log = new FindingLog(new StateFile(cache.resolve("findings")));
    this.host = host;
    this.useCache = useCache;
    this.complaints = complaints;
  }

  /** The only audit of this process. Nothing if an earlier run is still going. */
  public static Optional<Report> run(
      Host host,
      Scan.Request request,
      boolean useCache,
      Deadline deadline,
      Consumer<String> complaints) {
    return new Monitor(host, useCache, complaints)
        .audit(request, Set.of(), Trigger.SINGLE, deadline);
  }

  /**
   * Nothing if another process's run is still going.
   *
   * @param confirmed jobs whose findings need no fresh answer from the scheduler
   */
  public Optional<Report> audit(
      Scan.Request request, Set<JobId> confirmed, Trigger pace, Deadline deadline) {
    if (!host.auditor().root()) {
      return Optional.of(Scan.run(host, request, deadline).report());
    }
    Optional<RunLock> lock;
    try {
      lock = RunLock.take(cache.resolve("lock"), Budget.LOCK.of(deadline));
    } catch (IOException e) {
      complaints.accept("running without the lock: " + Errors.reason(e));
      return Optional.of(scan(request, confirmed, pace, deadline));
    }
    try {
      return lock.map(held -> scan(request, confirmed, pace, deadline));
    } finally {
      lock.ifPresent(held -> attempt("the lock was not released", held::release));
    }
  }

  private Report scan(Scan.Request request, Set<JobId> confirmed, Trigger pace, Deadline deadline) {
    AnswerCache answers = AnswerCache.parse(useCache ? savedAnswers.read() : "", host.now());
    Report report =
        Scan.run(host, request, answers, confirmed, Budget.CHECKED_SCAN.of(deadline)).report();
    Future<Boolean> recorded =
        deadline.start(
            () -> {
              HistoryWriter.record(history, report, pace, request.settings());
              return true;
            });
    attempt("the cache was not updated", () -> save(answers));
    attempt("the log was not updated", () -> log.update(host, report, deadline));
    // A disk that hangs must not hold the verdict back.
    attempt(
        "the history was not updated",
        () -> deadline.atMost(PATIENCE).await("writing it", recorded));
    return report;
  }

  private void save(AnswerCache answers) throws IOException {
    Optional<String> changes = answers.changes();
    if (changes.isPresent()) {
      savedAnswers.write(changes.get());
    }
  }

  private void attempt(String otherwise, Chore chore) {
    try {
      chore.run();
    } catch (IOException e) {
      complaints.accept(otherwise + ": " + Errors.reason(e));
    }
  }
}
