package gpuaudit.audit;

import gpuaudit.host.Accounts;
import gpuaudit.host.Deadline;
import gpuaudit.host.Machine;
import gpuaudit.model.Finding;
import gpuaudit.model.HostFacts;
import gpuaudit.model.JobResult;
import gpuaudit.model.ProbeMode;
import gpuaudit.model.Problem;
import gpuaudit.model.Report;
import gpuaudit.model.Rule;
import gpuaudit.model.Settings;
import gpuaudit.model.Status;
import gpuaudit.rules.Judge;
import gpuaudit.rules.Waivers;
import gpuaudit.scheduler.Answers;
import gpuaudit.scheduler.Scheduler;
import java.io.IOException;
import java.time.Duration;
import java.time.LocalDate;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Future;
import java.util.stream.Stream;

/** The audit of one node: look, judge, look again if anything was found, and report. */
public final class Scan {
  /** Lets a job that was caught in the middle of starting or ending get past that. */
  private static final long SETTLE_MILLIS = 100;

  /** The time, past the deadline, in which to judge what was seen. */
  private static final Duration LAST_WORDS = Duration.ofMillis(300);

  /** What to audit, and how. */
  public record Request(Focus focus, ProbeMode probe, Settings settings, Detail detail) {}

  /** What goes into the report besides that which the verdicts need. Each takes a moment. */
  public enum Detail {
    /** Programs are turned into rules only if a finding needs a second look. */
    VERDICTS,
    RULES,
    /** Also the operating system and the hardware. */
    RULES_AND_HOST
  }

  /** A report, and what in it was asked about. */
  public record Result(Report report, Subject subject) {}

  private record Judged(Look.Sight sight, Judge judge, List<Finding> findings) {
    Judged with(List<Finding> others) {
      return new Judged(sight, judge, others);
    }
  }

  private final Request request;
  private final Answers answers;
  private final List<Scheduler> schedulers = Schedulers.all();
  private final Accounts accounts = new Accounts();

  public Scan(Request request, Answers answers) {
    this.request = request;
    this.answers = answers;
  }

  /** A scan that asks every question afresh. */
  public static Result run(Request request, Deadline deadline) {
    return new Scan(request, new Answers()).run(deadline);
  }

  /** Each step keeps its own deadline. Should one overrun all the same, it is abandoned. */
  public Result run(Deadline deadline) {
    try {
      return deadline.plus(LAST_WORDS).call("the scan", () -> audit(deadline));
    } catch (IOException e) {
      Problem problem = Look.unfinished(e);
      return new Result(
          Reports.ofFailure(problem.cause(), problem.message(), problem.fix()), Subject.NODE);
    }
  }

  private Result audit(Deadline deadline) {
    long start = System.nanoTime();
    Future<HostFacts> host =
        Deadline.start(
            request.detail() == Detail.RULES_AND_HOST ? Machine::detailed : Machine::brief);
    Look.Sight sight =
        look(request.detail() != Detail.VERDICTS).take(Set.of(), Set.of(), deadline.share(0.8));
    long looked = System.nanoTime();
    Judged judged = judged(sight, Set.of());
    Deadline rest = deadline.plus(Duration.ofNanos(looked - System.nanoTime())); // to judge again
    double looksLeft = deadline.millisLeft() / ((System.nanoTime() - start) / 1e6);
    List<Finding> doubts =
        ranked(judged.findings(), sight).findings().stream()
            .filter(
                finding ->
                    finding.status() != Status.OK
                        && (finding.job() != null || !finding.pids().isEmpty()))
            .toList();
    // With less time than the first look took, a second would only verify less.
    if (doubts.stream().anyMatch(finding -> looksLeft > 1 || finding.rule() != Rule.UNVERIFIED)) {
      deadline.pause(SETTLE_MILLIS);
      SpotCheck spot = new SpotCheck(doubts);
      // A second look costs more than the first if that had its answers from the cache.
      boolean hurried =
          looksLeft < 2
              && doubts.stream().anyMatch(SecondLook::needsConfirming)
              && !spot.skipped(sight.evidence()).isEmpty();
      judged = hurried ? spotCheck(judged, spot, deadline.share(0.8)) : lookAgain(judged, rest);
    }
    return new Result(
        report(judged, hostFacts(host, deadline), (System.nanoTime() - start) / 1_000_000),
        judged.sight().subject());
  }

  private Judged lookAgain(Judged first, Deadline deadline) {
    SecondLook again = new SecondLook(first.findings());
    Judged second = judged(look(true).take(again.doubted(), Set.of(), deadline), Set.of());
    if (!second.sight().ran()) {
      return first.with(
          Stream.concat(
                  SpotCheck.settle(first.findings(), second.sight(), List.of()).stream(),
                  second.findings().stream())
              .toList());
    }
    Set<String> inFlux = again.inFlux(second.findings());
    // Judged anew: a fault that only these jobs showed is now one that no job shows.
    Judged steady = inFlux.isEmpty() ? second : judged(second.sight(), inFlux);
    return steady.with(again.confirmed(steady.findings()));
  }

  private Judged spotCheck(Judged first, SpotCheck spot, Deadline deadline) {
    Judged second =
        judged(
            look(false).take(spot.jobs(), spot.skipped(first.sight().evidence()), deadline),
            Set.of());
    Set<String> ended = spot.ended(second.sight());
    Judged steady = ended.isEmpty() ? first : judged(first.sight(), ended);
    return steady.with(SpotCheck.settle(steady.findings(), second.sight(), second.findings()));
  }

  private Look look(boolean withRules) {
    return new Look(request, withRules, schedulers, answers, accounts);
  }

  /** The jobs in {@code passing} are left out. */
  private Judged judged(Look.Sight sight, Set<String> passing) {
    Judge judge = new Judge(sight.evidence().without(passing));
    Stream<Finding> onInventory =
        sight.ran() ? judge.inventoryFindings(request.settings()).stream() : Stream.of();
    return new Judged(
        sight,
        judge,
        Stream.concat(judge.findings().stream(), onInventory)
            .filter(sight.subject()::includes)
            .toList());
  }

  private Waivers ranked(List<Finding> findings, Look.Sight sight) {
    return Waivers.apply(
        findings,
        sight.ran() ? request.settings() : Settings.DEFAULT,
        // Loading the time zone takes a moment, and only a waiver's expiry needs it.
        LocalDate.now(
            request.settings().waivers().isEmpty() ? ZoneOffset.UTC : ZoneId.systemDefault()));
  }

  private Report report(Judged judged, HostFacts host, long millis) {
    Look.Sight sight = judged.sight();
    Judge judge = judged.judge();
    Subject subject = sight.subject();
    List<Finding> findings = new ArrayList<>(judged.findings());
    if (findings.isEmpty()
        && subject.job() != null
        && judge.results(findings).stream().noneMatch(job -> subject.includesJob(job.id()))) {
      findings.add(
          Finding.of(Rule.UNVERIFIED, "not-found")
              .saying(
                  "Job " + subject.job() + " ended or changed during the scan.", "Scan again."));
    }
    Waivers ranked = ranked(findings, sight);
    List<JobResult> jobs =
        judge.results(ranked.findings()).stream()
            .filter(job -> subject.includesJob(job.id()))
            .toList();
    List<String> notes =
        Stream.of(
                Summary.notes(judge.evidence(), jobs),
                sight.notes(),
                subject.isNode() ? ranked.notes() : List.<String>of())
            .flatMap(List::stream)
            .toList();
    return Reports.of(
        host,
        millis,
        ranked.status(),
        Summary.of(jobs, ranked.findings(), judge.evidence()),
        jobs,
        ranked.findings(),
        notes,
        List.of(),
        judge.evidence());
  }

  private static HostFacts hostFacts(Future<HostFacts> host, Deadline deadline) {
    try {
      return deadline.atMost(Duration.ofSeconds(1)).await("describing the host", host);
    } catch (IOException e) {
      return Machine.brief();
    }
  }
}
