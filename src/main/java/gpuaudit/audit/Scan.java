package gpuaudit.audit;

import gpuaudit.audit.attribute.ProbePlan;
import gpuaudit.audit.attribute.Scope;
import gpuaudit.audit.attribute.Selection;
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
import gpuaudit.node.gpu.MigQuery;
import gpuaudit.text.Words;
import java.io.IOException;
import java.time.Duration;
import java.time.LocalDate;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Future;
import java.util.stream.Stream;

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

  /** A report, and what in it was asked about. */
  public record Result(Report report, Selection selection) {}

  private final Host host;
  private final Request request;
  private final AnswerCache answers;
  private final Set<JobId> confirmed;
  private final MigQuery mig = new MigQuery();

  private Scan(Host host, Request request, AnswerCache answers, Set<JobId> confirmed) {
    this.confirmed = confirmed;
    this.host = host;
    this.request = request;
    this.answers = answers;
  }

  /** A scan that asks every question afresh. */
  public static Result run(Host host, Request request, Deadline deadline) {
    return run(host, request, new AnswerCache(host.now()), deadline);
  }

  public static Result run(Host host, Request request, AnswerCache answers, Deadline limit) {
    return run(host, request, answers, Set.of(), limit);
  }

  /**
   * Each step keeps its own deadline. Should one overrun all the same, it is abandoned.
   *
   * @param confirmed jobs whose findings an earlier audit has just confirmed with a fresh answer
   */
  public static Result run(
      Host host, Request request, AnswerCache answers, Set<JobId> confirmed, Deadline limit) {
    Result result;
    try (Workers workers = new Workers()) {
      Deadline deadline = workers.until(limit);
      result =
          deadline
              .plus(LAST_WORDS)
              .call("the scan", () -> new Scan(host, request, answers, confirmed).audit(deadline));
    } catch (IOException e) {
      result = new Result(Reports.ofFailure(host, Pass.unfinished(e)), Selection.NODE);
    }
    return new Result(
        result.report().within(covered(request.scope(), result.selection())), result.selection());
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
    return new Result(
        report(settled, hostFacts(described, deadline), (System.nanoTime() - start) / 1_000_000),
        settled.pass().selection());
  }

  private Judgement confirm(Confirmation confirmation, Deadline deadline) {
    Host later = host.later(SETTLE, deadline);
    boolean whole = confirmation.coversTheNode();
    Set<JobId> doubted = new HashSet<>(confirmation.doubted());
    doubted.removeAll(confirmed);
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

  private Judgement judge(Pass pass) {
    // Loading the time zone takes a moment, and only a waiver's expiry needs it.
    ZoneId zone = request.settings().waivers().isEmpty() ? ZoneOffset.UTC : host.zone();
    return Judgement.of(pass, request.settings(), LocalDate.ofInstant(host.now(), zone));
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
        Stream.of(
                Summary.notes(judge.evidence(), jobs, ranked.findings()).stream()
                    .map(Note::remark)
                    .toList(),
                settled.pass().notes(),
                selection.isNode() ? ranked.notes() : List.<Note>of())
            .flatMap(List::stream)
            .toList();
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
