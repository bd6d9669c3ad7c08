package gpuaudit.audit;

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
import gpuaudit.rules.Judge;
import gpuaudit.rules.Waivers;
import gpuaudit.scheduler.Answers;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Future;
import java.util.stream.Stream;

/** The audit of one node: look, judge, look again if anything was found, and report. */
public final class Scan {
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

  private final Request request;
  private final Answers answers;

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
    Judged judged = new Looks(request, answers).take(deadline);
    return new Result(
        report(judged, hostFacts(host, deadline), (System.nanoTime() - start) / 1_000_000),
        judged.sight().subject());
  }

  private static Report report(Judged judged, HostFacts host, long millis) {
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
    Waivers ranked = judged.with(findings).ranked();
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
