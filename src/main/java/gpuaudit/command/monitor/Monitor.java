package gpuaudit.command.monitor;

import gpuaudit.audit.Proof;
import gpuaudit.audit.Scan;
import gpuaudit.audit.opens.Ledger;
import gpuaudit.command.history.store.Events;
import gpuaudit.command.history.store.Fact;
import gpuaudit.command.history.store.HistoryEntry;
import gpuaudit.command.history.store.Mark;
import gpuaudit.command.history.store.Trigger;
import gpuaudit.host.AnswerCache;
import gpuaudit.host.Budget;
import gpuaudit.host.Deadline;
import gpuaudit.host.Host;
import gpuaudit.host.live.RunLock;
import gpuaudit.model.evidence.JobId;
import gpuaudit.model.report.Report;
import gpuaudit.model.report.Upkeep;
import gpuaudit.model.settings.Settings;
import gpuaudit.text.Errors;
import gpuaudit.text.Io;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Future;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The scan as it runs unattended: one at a time, from remembered answers, with a log and a history.
 */
public final class Monitor {
  static final Path CACHE = Path.of("/run/gpu-audit/cache");
  private static final Duration PATIENCE = Duration.ofSeconds(2);

  private final Host host;
  private final boolean useCache;
  private final Consumer<String> complaints;
  private final Path cache;
  private final StateFile savedAnswers;
  private final FindingLog log;
  private final Journal journal;
  private final LastCritical lastCritical;
  private final ProofFile proof;

  /**
   * How an audit comes about.
   *
   * @param confirmed jobs whose findings need no fresh answer from the scheduler
   * @param opens the attempts since the last audit; null unless they are seen
   * @param events what else there is to record, once the audit is over
   */
  public record Occasion(
      Trigger trigger,
      Set<JobId> confirmed,
      @Nullable Ledger opens,
      Function<Report, List<Fact>> events) {
    public static final Occasion SINGLE =
        new Occasion(Trigger.SINGLE, Set.of(), null, report -> List.of());
  }

  /** {@code complaints} is told of trouble with the cache, the log or the history. */
  public Monitor(Host host, boolean useCache, Consumer<String> complaints) {
    this(host, useCache, CACHE, null, complaints);
  }

  /** With its state in these directories. */
  public Monitor(
      Host host,
      boolean useCache,
      Path cache,
      @Nullable Path history,
      Consumer<String> complaints) {
    this.cache = cache;
    // The number is that of the format. A release that finds another's answers may fail on them.
    savedAnswers = new StateFile(cache.resolve("answers-2"));
    log = new FindingLog(new StateFile(cache.resolve("findings")));
    journal = new Journal(cache, history);
    lastCritical = new LastCritical(new StateFile(cache.resolve("critical")));
    proof = new ProofFile(cache);
    this.host = host;
    this.useCache = useCache;
    this.complaints = complaints;
  }

  /** Nothing if another process's run is still going. */
  public Optional<Report> audit(Scan.Request request, Occasion occasion, Deadline deadline) {
    return host.auditor().root()
        ? alone(deadline, () -> scan(request, occasion, deadline))
        : Optional.of(Scan.run(host, request, deadline).report());
  }

  /**
   * Adds events to the history, without an audit. False if another process's run kept it from that.
   */
  public boolean note(
      List<Fact> events, Mark.Kind kind, Trigger trigger, Settings settings, Deadline deadline) {
    HistoryEntry entry =
        HistoryEntry.ofEvents(events, new Mark(host.now().getEpochSecond(), kind, trigger));
    return alone(
            deadline, () -> awaitRecord(deadline.start(() -> record(entry, settings)), deadline))
        .isPresent();
  }

  /** Records a drain, its end, or the result of an acceptance test. */
  public void noteAction(String what, String text, Settings settings) {
    if (!note(
        List.of(Events.action(what, text, host.now())),
        Mark.Kind.NOTE,
        Trigger.SINGLE,
        settings,
        Deadline.in(PATIENCE.multipliedBy(3)))) {
      complaints.accept("the history was not updated: another gpu-audit is still running");
    }
  }

  private <T> Optional<T> alone(Deadline deadline, Supplier<T> work) {
    Optional<RunLock> lock;
    try {
      lock = RunLock.take(cache.resolve("lock"), Budget.LOCK.of(deadline));
    } catch (IOException e) {
      complaints.accept("running without the lock: " + Errors.reason(e));
      return Optional.of(work.get());
    }
    try {
      return lock.map(held -> work.get());
    } finally {
      lock.ifPresent(held -> Io.attempt(complaints, "the lock was not released", held::release));
    }
  }

  private Report scan(Scan.Request request, Occasion occasion, Deadline deadline) {
    AnswerCache answers = AnswerCache.parse(useCache ? savedAnswers.read() : "", host.now());
    Report report =
        proof.scan(
            host,
            request,
            new Scan.Earlier(answers, occasion.confirmed(), occasion.opens(), Proof.NONE),
            Budget.CHECKED_SCAN.of(deadline),
            complaints);
    List<Fact> events = occasion.events().apply(report);
    Future<Boolean> recorded =
        deadline.start(
            () ->
                record(
                    HistoryEntry.ofAudit(report, request.settings(), events, occasion.trigger()),
                    request.settings()));
    Io.attempt(complaints, "the cache was not updated", () -> save(answers));
    Io.attempt(complaints, "the log was not updated", () -> log.update(host, report, deadline));
    if (occasion.trigger().isWatch()) {
      Io.attempt(
          complaints,
          "the time of the last CRITICAL was not kept",
          () -> lastCritical.update(report));
    }
    return report.kept(
        new Upkeep(awaitRecord(recorded, deadline), lastCritical.read().orElse(null)));
  }

  private boolean record(HistoryEntry entry, Settings settings) throws IOException {
    journal.add(entry, settings, host.auditor().hostName());
    return true;
  }

  /** A disk that hangs must not hold the verdict back. */
  private boolean awaitRecord(Future<Boolean> recorded, Deadline deadline) {
    return Io.attempt(
        complaints,
        "the history was not updated",
        () -> deadline.atMost(PATIENCE).await("writing it", recorded));
  }

  private void save(AnswerCache answers) throws IOException {
    Optional<String> changes = answers.changes();
    if (changes.isPresent()) {
      savedAnswers.write(changes.get());
    }
  }
}
