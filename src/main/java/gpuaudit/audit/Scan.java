package gpuaudit.audit;

import gpuaudit.audit.attribute.ProbePlan;
import gpuaudit.audit.attribute.Scope;
import gpuaudit.audit.attribute.Selection;
import gpuaudit.audit.opens.Ledger;
import gpuaudit.audit.opens.Places;
import gpuaudit.audit.reach.NodeReach;
import gpuaudit.audit.rules.Judge;
import gpuaudit.audit.rules.Unverified;
import gpuaudit.audit.rules.Waivers;
import gpuaudit.host.AnswerCache;
import gpuaudit.host.Budget;
import gpuaudit.host.Deadline;
import gpuaudit.host.Host;
import gpuaudit.host.Workers;
import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.HostFacts;
import gpuaudit.model.evidence.JobId;
import gpuaudit.model.evidence.Note;
import gpuaudit.model.evidence.ProbeMode;
import gpuaudit.model.evidence.Problem;
import gpuaudit.model.report.JobResult;
import gpuaudit.model.report.Report;
import gpuaudit.model.report.ReportScope;
import gpuaudit.model.settings.Settings;
import gpuaudit.model.snapshot.Snapshot;
import gpuaudit.node.gpu.MigQuery;
import gpuaudit.text.Lists;
import gpuaudit.text.Words;
import java.io.IOException;
import java.time.Duration;
import java.time.LocalDate;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Future;
import org.jspecify.annotations.Nullable;

/** The audit of one node: take a pass, judge it, confirm what it found, and report. */
public final class Scan {
  /** The time, past the deadline, in which to judge what was seen. */
  private static final Duration LAST_WORDS = Duration.ofMillis(300);

  /** Lets a job that was caught in the middle of starting or ending get past that. */
  private static final Duration SETTLE = Duration.ofMillis(100);

  /** What to audit, and how. */
  public record Request(Scope scope, ProbeMode probe, Settings settings, Detail detail) {}

  /** What goes into the report besides that which the verdicts need. Each takes a moment. */
  public enum Detail {
    /** Programs are turned into rules only if a finding needs a second pass. */
    VERDICTS,
    RULES,
    /** Also the operating system and the hardware. */
    RULES_AND_HOST
  }

  /**
   * What an audit takes over from those before it.
   *
   * @param confirmed jobs whose findings an earlier audit has just confirmed with a fresh answer
   * @param opens the attempts since the last audit; null unless they are seen
   */
  public record Earlier(
      AnswerCache answers, Set<JobId> confirmed, @Nullable Ledger opens, Proof proof) {
    public static Earlier nothing(Host host) {
      return new Earlier(new AnswerCache(host.now()), Set.of(), null, Proof.NONE);
    }

    public Earlier knowing(Proof known) {
      return new Earlier(answers, confirmed, opens, known);
    }
  }

  /** A report, what in it was asked about, and what the next audit should know. */
  public record Result(Report report, Selection selection, Proof proof) {}

  private final Host host;
  private final Request request;
  private final AnswerCache answers;
  private final Earlier earlier;
  private final MigQuery mig = new MigQuery();

  private Scan(Host host, Request request, Earlier earlier) {
    this.host = host;
    this.request = request;
    this.earlier = earlier;
    answers = earlier.answers();
  }

  /** A scan that asks every question afresh. */
  public static Result run(Host host, Request request, Deadline deadline) {
    return run(host, request, Earlier.nothing(host), deadline);
  }

  public static Result run(Host host, Request request, AnswerCache answers, Deadline limit) {
    return run(host, request, new Earlier(answers, Set.of(), null, Proof.NONE), limit);
  }

  /** Each step keeps its own deadline. Should one overrun all the same, it is abandoned. */
  public static Result run(Host host, Request request, Earlier earlier, Deadline limit) {
    Result result;
    try (Workers workers = new Workers()) {
      Deadline deadline = workers.until(limit);
      result =
          deadline
              .plus(LAST_WORDS)
              .call("the scan", () -> new Scan(host, request, earlier).audit(deadline));
    } catch (IOException e) {
      result =
          new Result(Reports.ofFailure(host, Pass.unfinished(e)), Selection.NODE, earlier.proof());
    }
    return new Result(
        result.report().within(covered(request.scope(), result.selection())),
        result.selection(),
        result.proof());
  }

  private static ReportScope covered(Scope scope, Selection found) {
    return switch (scope.kind()) {
      case NODE, EVERYONE -> ReportScope.NODE;
      case JOB -> ReportScope.ofJob(scope.target());
      case CGROUP -> ReportScope.ofCgroup(scope.target());
      case PROCESS -> ReportScope.ofProcess(scope.target());
      case JOB_OR_PROCESS ->
          found.pid() == null
              ? ReportScope.ofJob(scope.target())
              : ReportScope.ofProcess(scope.target());
    };
  }

  /** Asks the host all that a pass could ask under any config, and judges nothing. */
  public static void askEverything(Host host, ProbeMode probe, Deadline limit) throws IOException {
    Request request = new Request(Scope.EVERYONE, probe, Settings.DEFAULT, Detail.VERDICTS);
    Pass.Extent everyone = new Pass.Extent(ProbePlan::ofEveryone, Set.of(), Set.of(), false);
    try (Workers workers = new Workers()) {
      Deadline deadline = workers.until(limit);
      deadline
          .plus(LAST_WORDS)
          .call(
              "the capture",
              () ->
                  Pass.take(
                      host,
                      request,
                      everyone,
                      new AnswerCache(host.now()),
                      new MigQuery(),
                      deadline));
    }
  }

  private Result audit(Deadline deadline) {
    long start = System.nanoTime();
    Optional.ofNullable(earlier.opens()).ifPresent(Ledger::beforeAudit);
    Future<HostFacts> described =
        deadline.start(
            () ->
                request.detail() == Detail.RULES_AND_HOST
                    ? host.describe()
                    : host.auditor().hostFacts());

    Pass.Extent all =
        new Pass.Extent(ProbePlan::of, Set.of(), Set.of(), request.detail() != Detail.VERDICTS);
    Pass pass = Pass.take(host, request, all, answers, mig, Budget.PASS.of(deadline));
    long probed = System.nanoTime();
    Judgement first = judge(pass);
    Duration judging = Duration.ofNanos(System.nanoTime() - probed);
    if (mig.findsEmptyCards(
        host, first.cardsLeftOut(), pass.evidence(), Budget.QUESTION.of(deadline))) {
      first = judge(Pass.take(host, request, all, answers, mig, Budget.PASS.of(deadline)));
    }

    double passesLeft = deadline.millisLeft() / ((System.nanoTime() - start) / 1e6);
    Judgement settled =
        Confirmation.plan(first, passesLeft)
            .map(confirmation -> confirm(confirmation, deadline.plus(judging.negated())))
            .orElse(first);
    Report report =
        report(
            withOpens(settled, deadline),
            hostFacts(described, deadline),
            (System.nanoTime() - start) / 1_000_000);
    Snapshot snapshot = settled.pass().snapshot();
    Proof proof =
        snapshot == null
            ? earlier.proof()
            : earlier.proof().after(snapshot, report.jobs(), report.findings());
    return new Result(
        report.provenIf(snapshot != null && proof.proven()), settled.pass().selection(), proof);
  }

  private Judgement confirm(Confirmation confirmation, Deadline deadline) {
    Host later = host.later(SETTLE, deadline);
    boolean whole = confirmation.coversTheNode();
    Set<JobId> doubted = new HashSet<>(confirmation.doubted());
    doubted.removeAll(earlier.confirmed());
    Pass.Extent extent = new Pass.Extent(ProbePlan::of, doubted, confirmation.skipped(), whole);
    return confirmation.settle(
        judge(
            Pass.take(
                later,
                request,
                extent,
                answers,
                mig,
                whole ? deadline : Budget.PASS.of(deadline))));
  }

  private Judgement withOpens(Judgement settled, Deadline deadline) {
    Ledger opens = earlier.opens();
    Snapshot snapshot = settled.pass().snapshot();
    // The ledger goes on asking about the places from another thread, so it gets a reach of its
    // own.
    return opens == null || snapshot == null
        ? settled
        : settled.withPast(
            opens.settle(
                new Places(
                    snapshot, new NodeReach(settled.pass().evidence(), settled.pass().answered())),
                deadline));
  }

  private Judgement judge(Pass pass) {
    // Loading the time zone takes a moment, and only a waiver's expiry needs it.
    ZoneId zone = request.settings().waivers().isEmpty() ? ZoneOffset.UTC : host.zone();
    Judgement judged =
        Judgement.of(pass, request.settings(), LocalDate.ofInstant(host.now(), zone));
    return pass.snapshot() != null && earlier.proof().holdsFor(pass.snapshot())
        ? judged.withSettingsShown()
        : judged;
  }

  private Report report(Judgement settled, HostFacts facts, long millis) {
    Selection selection = settled.pass().selection();
    Judge judge = settled.judge();
    boolean gone =
        settled.findings().isEmpty()
            && !selection.jobs().isEmpty()
            && judge.results(List.of()).stream().noneMatch(job -> selection.includesJob(job.id()));
    Waivers ranked =
        (gone
                ? settled.with(
                    List.of(
                        Unverified.of(
                            Problem.onNode(
                                Cause.NOT_FOUND,
                                "Job "
                                    + Words.list(selection.jobs())
                                    + " ended or changed during the scan.",
                                "Scan again."))))
                : settled)
            .ranked();
    List<JobResult> jobs =
        judge.results(ranked.findings()).stream()
            .filter(job -> selection.includesJob(job.id()))
            .toList();
    List<Note> notes =
        Lists.concat(
            Summary.notes(judge.evidence(), jobs, ranked.findings()).stream()
                .map(Note::remark)
                .toList(),
            settled.pass().notes(),
            selection.isNode() ? ranked.notes() : List.<Note>of());
    return new Report(
        Report.SCHEMA,
        Reports.version(),
        facts,
        Reports.time(host),
        millis,
        ranked.status(),
        Summary.of(jobs, ranked.findings(), judge.evidence()),
        jobs,
        ranked.findings(),
        notes,
        List.of(),
        judge.evidence());
  }

  private HostFacts hostFacts(Future<HostFacts> described, Deadline deadline) {
    try {
      return deadline.atMost(Duration.ofSeconds(1)).await("describing the host", described);
    } catch (IOException e) {
      return host.auditor().hostFacts();
    }
  }
}
