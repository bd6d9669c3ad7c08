package gpuaudit.command.accept;

import gpuaudit.host.Deadline;
import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.JobId;
import gpuaudit.model.report.Report;
import gpuaudit.scheduler.canary.Canary;
import gpuaudit.scheduler.canary.CanarySource;
import gpuaudit.text.Errors;
import gpuaudit.text.Io;
import gpuaudit.text.Words;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Function;

/** Submits canaries, audits them as they come to run, and sees to it that none is left behind. */
final class Canaries implements AutoCloseable {
  private static final long POLL_MILLIS = 250;

  /** With some canaries ready and no change for this long, the rest need the next round. */
  private static final Duration STALL = Duration.ofSeconds(8);

  private static final Duration CLEAN_UP = Duration.ofSeconds(15);

  /** A scan leaves out a job that is only just starting, so one gets this many. */
  private static final int LOOKS = 4;

  private final CanarySource source;
  private final Io.Call<Report> scanner;
  private final Duration longestWait;
  private final Deadline deadline;
  private final Consumer<String> progress;

  private final List<CanaryRun> runs = new ArrayList<>();
  private final List<Report> reports = new ArrayList<>();
  private boolean closed;

  Canaries(
      CanarySource source,
      Io.Call<Report> scanner,
      Duration longestWait,
      Deadline deadline,
      Consumer<String> progress) {
    this.source = source;
    this.scanner = scanner;
    this.longestWait = longestWait;
    this.deadline = deadline;
    this.progress = progress;
    Runtime.getRuntime().addShutdownHook(new Thread(this::close));
  }

  List<CanaryRun> runs() {
    return runs;
  }

  /** The audit of each round. */
  List<Report> reports() {
    return reports;
  }

  /**
   * Synchronized with {@link #close}, so that nothing is submitted after everything is cancelled.
   */
  synchronized CanaryRun submit(Canary canary) {
    CanaryRun run = new CanaryRun(canary, source);
    runs.add(run);
    try {
      if (!closed && !deadline.passed()) {
        run.submitted(source.submit(canary, deadline.atMost(CLEAN_UP)));
        return run;
      }
      run.end(run.verdict());
    } catch (CanarySource.Refused e) {
      run.end(
          CaseResult.skipped(
              Cause.REFUSED, "Site policy refuses such a job: " + e.getMessage() + "."));
    } catch (IOException e) {
      run.end(
          CaseResult.unknown(
              Cause.SUBMIT_FAILED, "The job could not be submitted: " + Errors.reason(e) + "."));
    }
    return run;
  }

  /** Audits all of these, in as many rounds as the node's size makes necessary. */
  void auditAll(List<CanaryRun> wanted) throws IOException {
    while (wanted.stream().anyMatch(CanaryRun::isOpen)) {
      release(auditRound(wanted));
    }
  }

  /**
   * Waits until as many as will run together have answered, and returns those. If none does in
   * time, each is ended as pending.
   */
  List<CanaryRun> awaitReady(List<CanaryRun> wanted) throws IOException {
    Deadline patience = deadline.atMost(longestWait);
    Deadline stall = Deadline.in(STALL);
    String told = "";
    int wasReady = 0;
    while (true) {
      Map<JobId, CanarySource.State> states = source.states(Deadline.in(CLEAN_UP));
      wanted.stream()
          .filter(CanaryRun::isOpen)
          .forEach(run -> run.endIfLost(run.id().map(states::get)));
      List<CanaryRun> open = wanted.stream().filter(CanaryRun::isOpen).toList();
      List<CanaryRun> ready = open.stream().filter(CanaryRun::hasAnswered).toList();
      Function<CanaryRun, Optional<CanarySource.State>> pending =
          run -> run.id().map(states::get).filter(CanarySource.State::isPending);
      List<CanarySource.State> waiting =
          open.stream().flatMap(run -> pending.apply(run).stream()).toList();
      stall =
          ready.size() == wasReady
              ? stall
              : Deadline.in(
                  states.values().stream().noneMatch(CanarySource.State::mayStartSoon)
                      ? STALL.dividedBy(8)
                      : STALL);
      wasReady = ready.size();
      if (ready.size() == open.size()
          || (!ready.isEmpty()
              && (patience.passed()
                  || (stall.passed() && ready.size() + waiting.size() == open.size())))) {
        return ready;
      }
      if (patience.passed()) {
        open.forEach(run -> run.giveUp(pending.apply(run)));
        source.cancel(CanaryRun.ids(open), Deadline.in(CLEAN_UP));
        return List.of();
      }
      String reasons =
          Words.list(
              waiting.stream()
                  .filter(state -> state.waits() != CanarySource.Wait.UNSEEN)
                  .map(CanarySource.State::reason)
                  .distinct()
                  .sorted()
                  .toList());
      if (ready.isEmpty() && !reasons.isEmpty() && !reasons.equals(told)) {
        progress.accept("waiting for a canary to start: " + reasons);
        told = reasons;
      }
      patience.pause(POLL_MILLIS);
    }
  }

  /** Audits as many of these as will run together, and returns those. */
  List<CanaryRun> auditRound(List<CanaryRun> wanted) throws IOException {
    List<CanaryRun> ready = awaitReady(wanted);
    List<CanaryRun> left = new ArrayList<>(ready);
    for (int look = 1; !left.isEmpty(); look++) {
      progress.accept("auditing " + Words.some(CanaryRun.ids(left), 6));
      Report report = scanner.run();
      reports.add(report);
      boolean last = look == LOOKS || deadline.passed();
      left.stream()
          .filter(run -> last || !report.evidence().passing().contains(run.id().orElseThrow()))
          .forEach(run -> run.judge(report));
      left.removeIf(run -> !run.isOpen());
      deadline.pause(left.isEmpty() ? 0 : 1000L * look);
    }
    return ready;
  }

  /** Cancels these, and waits until the scheduler is done with them. Says whether it is. */
  boolean release(List<CanaryRun> done) throws IOException {
    List<JobId> ids = CanaryRun.ids(done);
    source.cancel(ids, Deadline.in(CLEAN_UP));
    Deadline patience = deadline.atMost(longestWait);
    while (!Collections.disjoint(source.states(Deadline.in(CLEAN_UP)).keySet(), ids)) {
      if (!patience.pause(POLL_MILLIS / 2)) {
        return false;
      }
    }
    return true;
  }

  @Override
  public synchronized void close() {
    if (closed) {
      return;
    }
    closed = true;
    try {
      source.cancelAll(Deadline.in(CLEAN_UP));
    } catch (IOException e) {
      progress.accept(
          "the canaries could not be cancelled, and will end by themselves: " + Errors.reason(e));
    }
  }
}
