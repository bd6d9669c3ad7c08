package gpuaudit.audit.accept;

import gpuaudit.audit.Reports;
import gpuaudit.model.Evidence;
import gpuaudit.model.Finding;
import gpuaudit.model.Job;
import gpuaudit.model.JobResult;
import gpuaudit.model.Observation;
import gpuaudit.model.Program;
import gpuaudit.model.Report;
import gpuaudit.model.Rule;
import gpuaudit.model.Status;
import gpuaudit.model.TestCase;
import gpuaudit.model.Words;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;

/** Merges the rounds of an acceptance test into one report. */
final class SignOff {
  private SignOff() {}

  /** {@code scans} are in order: the last shows the node as the test leaves it. */
  static Report of(
      List<Report> scans,
      Set<String> canaries,
      List<TestCase> cases,
      List<Finding> obstacles,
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
    // A fault that a canary has shown is no longer one that no job shows.
    Stream<Finding> ofNode =
        last.findings().stream()
            .filter(
                finding ->
                    finding.job() == null
                        && (finding.rule() != Rule.MISCONFIGURED
                            || ofJobs.stream()
                                .noneMatch(shown -> shown.fix().contains(finding.fix()))));
    List<Finding> findings =
        Stream.of(obstacles.stream(), ofJobs.stream(), ofNode)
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
            node.problems());

    // Cases that were all skipped prove nothing, and neither does one that took no GPU.
    boolean proved =
        jobs.stream().anyMatch(job -> canaries.contains(job.id()) && !job.given().isEmpty());
    Status status =
        Stream.concat(
                cases.stream().map(each -> each.result().status()),
                findings.stream().map(Finding::status))
            .reduce(proved ? Status.OK : Status.UNKNOWN, Status::worse);
    return Reports.of(
        scans.get(0).host(),
        millis,
        status,
        summary(status, cases, findings, last),
        jobs,
        findings,
        last.notes(),
        cases,
        evidence);
  }

  private static String summary(
      Status status, List<TestCase> cases, List<Finding> findings, Report last) {
    Function<TestCase.Result, List<String>> named =
        result ->
            cases.stream().filter(each -> each.result() == result).map(TestCase::name).toList();
    List<String> skipped = named.apply(TestCase.Result.SKIPPED);
    if (!named.apply(TestCase.Result.FAILED).isEmpty()) {
      return "Not accepted: " + Words.list(named.apply(TestCase.Result.FAILED)) + " failed.";
    }
    if (!named.apply(TestCase.Result.UNKNOWN).isEmpty()) {
      return "Not accepted: "
          + Words.list(named.apply(TestCase.Result.UNKNOWN))
          + " could not be decided.";
    }
    if (status == Status.OK) {
      return "Accepted: "
          + Words.count(cases.size() - skipped.size(), "case")
          + " passed"
          + (skipped.isEmpty() ? "." : "; skipped " + Words.list(skipped) + ".");
    }
    return "Not accepted. "
        + findings.stream()
            .filter(finding -> finding.status() != Status.OK)
            .map(Finding::message)
            .findFirst()
            .orElse(cases.isEmpty() ? last.summary() : "No canary with a GPU could run.");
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
