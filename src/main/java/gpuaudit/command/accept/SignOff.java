package gpuaudit.command.accept;

import gpuaudit.audit.Reports;
import gpuaudit.audit.rules.Unverified;
import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.Diagnosis;
import gpuaudit.model.evidence.Evidence;
import gpuaudit.model.evidence.Job;
import gpuaudit.model.evidence.Note;
import gpuaudit.model.evidence.Observation;
import gpuaudit.model.evidence.Problem;
import gpuaudit.model.evidence.Program;
import gpuaudit.model.finding.Finding;
import gpuaudit.model.finding.Rule;
import gpuaudit.model.finding.Status;
import gpuaudit.model.report.JobResult;
import gpuaudit.model.report.Report;
import gpuaudit.model.report.TestCase;
import gpuaudit.text.Lists;
import gpuaudit.text.Words;
import java.time.Instant;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Merges the rounds of an acceptance test into one report. */
final class SignOff {
  private SignOff() {}

  /** {@code scans} are in order: the last shows the node as the test leaves it. */
  static Report of(
      Instant time,
      List<Report> scans,
      boolean shown,
      List<TestCase> cases,
      List<Problem> obstacles,
      List<Note> notTested,
      long millis) {
    Report last = scans.get(scans.size() - 1);
    List<JobResult> jobs = firstOfEach(scans, Report::jobs, JobResult::id);
    List<Finding> ofJobs =
        firstOfEach(
                scans,
                Report::findings,
                finding -> Arrays.asList(finding.job(), finding.rule(), finding.cause()))
            .stream()
            .filter(finding -> finding.job() != null)
            .toList();
    Set<Cause> faults = shownFaults(scans);
    // A fault that a canary has shown is no longer one that no job shows.
    Stream<Finding> ofNode =
        last.findings().stream()
            .filter(
                finding ->
                    finding.job() == null
                        && (finding.rule() != Rule.MISCONFIGURED
                            || !faults.contains(finding.cause())));
    List<Finding> findings =
        Stream.of(obstacles.stream().map(Unverified::of), ofJobs.stream(), ofNode)
            .flatMap(Function.identity())
            .sorted(Comparator.comparing(Finding::status).reversed())
            .toList();

    Evidence node = last.evidence();
    Evidence evidence =
        new Evidence(
            node.probe(),
            node.cgroups(),
            node.inventory(),
            node.schedulers(),
            firstOfEach(scans, scan -> scan.evidence().jobs(), Job::id),
            List.of(),
            firstOfEach(scans, scan -> scan.evidence().observations(), Observation::place),
            firstOfEach(scans, scan -> scan.evidence().programs(), Program::key),
            node.holders(),
            node.diagnoses(),
            node.problems(),
            node.processes());

    Status status =
        Stream.concat(
                cases.stream().map(each -> each.result().status()),
                findings.stream().map(Finding::status))
            .reduce(shown ? Status.OK : Status.UNKNOWN, Status::worse);
    return new Report(
            Report.SCHEMA,
            Reports.version(),
            scans.get(0).host(),
            time,
            millis,
            status,
            summary(status, cases, findings, last),
            jobs,
            findings,
            Lists.concat(last.notes(), notTested),
            cases,
            evidence)
        .within(last.scope())
        .provenIf(last.proven());
  }

  /** The faults in the settings that explain what some job could open. */
  private static Set<Cause> shownFaults(List<Report> scans) {
    Set<Cause> shown = new HashSet<>();
    for (Report scan : scans) {
      if (scan.findings().stream().anyMatch(finding -> finding.job() != null)) {
        // A scan reports every fault that none of its jobs shows.
        Set<Cause> reported =
            scan.findings().stream()
                .filter(finding -> finding.rule() == Rule.MISCONFIGURED)
                .map(Finding::cause)
                .collect(Collectors.toSet());
        scan.evidence().diagnoses().stream()
            .filter(each -> each instanceof Diagnosis.Fault || each instanceof Diagnosis.Forecast)
            .map(Diagnosis::cause)
            .filter(cause -> !reported.contains(cause))
            .forEach(shown::add);
      }
    }
    return shown;
  }

  private static String summary(
      Status status, List<TestCase> cases, List<Finding> findings, Report last) {
    List<String> failed = named(cases, TestCase.Result.FAILED);
    if (!failed.isEmpty()) {
      return "Not accepted: " + Words.list(failed) + " failed.";
    }
    List<String> undecided = named(cases, TestCase.Result.UNKNOWN);
    if (!undecided.isEmpty()) {
      return "Not accepted: " + Words.list(undecided) + " could not be decided.";
    }
    List<String> skipped = named(cases, TestCase.Result.SKIPPED);
    if (status == Status.OK) {
      return "Accepted: "
          + Words.count(cases.size() - skipped.size(), "case")
          + " passed"
          + (skipped.isEmpty() ? "." : "; skipped " + Words.list(skipped) + ".");
    }
    return "Not accepted. "
        + findings.stream()
            .filter(finding -> finding.status() != Status.OK)
            .min(Comparator.comparing(finding -> !finding.cause().equals(Cause.ACCEPT_FAILED)))
            .map(Finding::message)
            .orElse(
                cases.isEmpty()
                    ? last.summary()
                    : cases.stream().anyMatch(each -> each.name().equals(EveryGpu.NAME))
                        ? "No canary with a GPU could run."
                        : "No canary was seen to be denied a GPU.");
  }

  static List<String> named(List<TestCase> cases, TestCase.Result result) {
    return cases.stream().filter(each -> each.result() == result).map(TestCase::name).toList();
  }

  private static <T> List<T> firstOfEach(
      List<Report> scans, Function<Report, List<T>> part, Function<T, Object> key) {
    Set<Object> seen = new HashSet<>();
    return scans.stream()
        .flatMap(scan -> part.apply(scan).stream())
        .filter(item -> seen.add(key.apply(item)))
        .toList();
  }
}
