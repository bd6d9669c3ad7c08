package gpuaudit.command.accept;

import gpuaudit.audit.Scan;
import gpuaudit.host.Deadline;
import gpuaudit.host.Excerpt;
import gpuaudit.host.Host;
import gpuaudit.host.live.AtomicFile;
import gpuaudit.host.live.Scratch;
import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.Inventory;
import gpuaudit.model.evidence.JobId;
import gpuaudit.model.report.Report;
import gpuaudit.scheduler.Submitter;
import gpuaudit.text.Errors;
import gpuaudit.text.Words;
import java.io.IOException;
import java.nio.file.Path;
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

  private final Host host;
  private final Submitter submitter;
  private final Accept.Plan plan;
  private final Inventory inventory;
  private final Scratch scratch;
  private final Deadline deadline;
  private final Consumer<String> progress;
  private final Thread onInterrupt = new Thread(this::cleanUp);
  private final List<CanaryRun> runs = new ArrayList<>();
  private final List<Report> reports = new ArrayList<>();
  private boolean closed;

  Canaries(
      Host host,
      Submitter submitter,
      Accept.Plan plan,
      Inventory inventory,
      long uid,
      Deadline deadline,
      Consumer<String> progress)
      throws IOException {
    this.host = host;
    this.submitter = submitter;
    this.plan = plan;
    this.inventory = inventory;
    this.deadline = deadline;
    this.progress = progress;
    this.scratch = Scratch.create("accept", uid);
    Runtime.getRuntime().addShutdownHook(onInterrupt);
  }

  List<CanaryRun> runs() {
    return runs;
  }

  /** The audit of each round. */
  List<Report> reports() {
    return reports;
  }

  /**
   * Synchronized with {@link #cleanUp}, so that nothing is submitted after everything is cancelled.
   */
  synchronized CanaryRun submit(Canary canary) {
    Path output = scratch.file(runs.size() + ".out");
    CanaryRun run = new CanaryRun(canary, () -> host.ifReadable(output, Excerpt.WHOLE).orElse(""));
    runs.add(run);
    try {
      if (!closed && !deadline.passed()) {
        Submitter.Request request =
            new Submitter.Request(canary.gpus(), canary.script(inventory, submitter), output);
        AtomicFile.write(
            request.scriptFile(), "exec >" + output + "\n" + request.script(), "rw-r--r--");
        run.submitted(submitter.submit(request, deadline.atMost(CLEAN_UP)));
        return run;
      }
      run.end(run.verdict());
    } catch (Submitter.Refused e) {
      run.end(
          CanaryRun.CaseResult.skipped(
              Cause.REFUSED, "Site policy refuses such a job: " + e.getMessage() + "."));
    } catch (IOException e) {
      run.end(
          CanaryRun.CaseResult.unknown(
              Cause.SUBMIT_FAILED, "The job could not be submitted: " + Errors.reason(e) + "."));
    }
    return run;
  }

  /** Audits all of these, in as many rounds as the node's size makes necessary. */
  void auditAll(List<CanaryRun> wanted) throws IOException {
    while (wanted.stream().anyMatch(CanaryRun::isOpen)) {
      release(audit(awaitReady(wanted)));
    }
  }

  /**
   * Waits until as many as will run together have answered, and returns those. If none does in
   * time, each is ended as pending.
   */
  List<CanaryRun> awaitReady(List<CanaryRun> wanted) throws IOException {
    Deadline patience = deadline.atMost(plan.patience());
    Deadline stall = Deadline.in(STALL);
    String told = "";
    int wasReady = 0;
    while (true) {
      Map<JobId, Submitter.State> states = submitter.states(Deadline.in(CLEAN_UP));
      wanted.stream()
          .filter(run -> run.isOpen() && run.id().filter(states::containsKey).isEmpty())
          .forEach(
              run ->
                  run.end(
                      CanaryRun.CaseResult.unknown(
                          Cause.CANARY_ENDED,
                          run.title()
                              + " ended before it could be audited"
                              + (run.output().isEmpty() ? ", with no output." : "."))));
      List<CanaryRun> open = wanted.stream().filter(CanaryRun::isOpen).toList();
      List<CanaryRun> ready = open.stream().filter(CanaryRun::hasAnswered).toList();
      Function<CanaryRun, Optional<Submitter.State>> pending =
          run -> run.id().map(states::get).filter(Submitter.State::isPending);
      List<Submitter.State> waiting =
          open.stream().flatMap(run -> pending.apply(run).stream()).toList();
      stall =
          ready.size() == wasReady
              ? stall
              : Deadline.in(
                  states.values().stream().noneMatch(Submitter.State::mayStartSoon)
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
        submitter.cancel(CanaryRun.ids(open), Deadline.in(CLEAN_UP));
        return List.of();
      }
      String reasons =
          Words.list(
              waiting.stream()
                  .filter(state -> state.waits() != Submitter.Wait.UNSEEN)
                  .map(Submitter.State::reason)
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

  List<CanaryRun> audit(List<CanaryRun> ready) {
    if (!ready.isEmpty()) {
      progress.accept("auditing " + Words.some(CanaryRun.ids(ready), 6));
      Report report = Scan.run(host, plan.scan(), deadline.atMost(Duration.ofSeconds(30))).report();
      reports.add(report);
      ready.forEach(run -> run.judge(report));
    }
    return ready;
  }

  /** Cancels these, and waits until the scheduler is done with them. Says whether it is. */
  boolean release(List<CanaryRun> done) throws IOException {
    List<JobId> ids = CanaryRun.ids(done);
    submitter.cancel(ids, Deadline.in(CLEAN_UP));
    Deadline patience = deadline.atMost(plan.patience());
    while (!Collections.disjoint(submitter.states(Deadline.in(CLEAN_UP)).keySet(), ids)) {
      if (!patience.pause(POLL_MILLIS / 2)) {
        return false;
      }
    }
    return true;
  }

  private synchronized void cleanUp() {
    if (closed) {
      return;
    }
    closed = true;
    try {
      submitter.cancelAll(Deadline.in(CLEAN_UP));
    } catch (IOException e) {
      progress.accept(
          "the canaries could not be cancelled, and will end by themselves within 10 minutes: "
              + Errors.reason(e));
    }
    scratch.remove();
  }

  @Override
  public void close() {
    cleanUp();
  }
}
