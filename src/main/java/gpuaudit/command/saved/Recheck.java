package gpuaudit.command.saved;

import gpuaudit.command.fleet.merge.Fleet;
import gpuaudit.command.fleet.merge.FleetReport;
import gpuaudit.command.fleet.merge.NodeSummary;
import gpuaudit.model.evidence.JobId;
import gpuaudit.model.finding.Finding;
import gpuaudit.model.finding.Rule;
import gpuaudit.model.finding.Severity;
import gpuaudit.model.finding.Status;
import gpuaudit.model.report.JobResult;
import gpuaudit.model.report.Report;
import gpuaudit.model.report.TestCase;
import gpuaudit.text.Words;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * Holds a saved status or verdict against the findings beside it. It can only get worse, since an
 * acceptance test may rightly be UNKNOWN with no finding.
 */
public final class Recheck {
  private Recheck() {}

  public static Report of(Report saved) {
    Map<JobId, List<Finding>> byJob = new HashMap<>();
    saved.findings().stream()
        .filter(finding -> finding.job() != null)
        .forEach(
            finding -> byJob.computeIfAbsent(finding.job(), job -> new ArrayList<>()).add(finding));
    List<JobResult> jobs =
        saved.jobs().stream()
            .map(job -> job(job, byJob.getOrDefault(job.id(), List.of())))
            .toList();
    boolean unexplained =
        jobs.stream()
            .anyMatch(
                job -> job.verdict() == JobResult.Verdict.LEAKING && !byJob.containsKey(job.id()));
    Status status =
        saved.findings().stream()
            .map(Finding::status)
            .reduce(saved.status(), Status::worse)
            .worse(of(saved.cases()))
            .worse(unexplained ? Status.UNKNOWN : Status.OK);
    String summary =
        status == saved.status()
            ? saved.summary()
            : corrected(
                saved.worstFirst().stream()
                    .filter(finding -> finding.status() == status)
                    .map(Finding::message),
                saved.status(),
                status);
    return new Report(
            saved.schema(),
            saved.version(),
            saved.host(),
            saved.time(),
            saved.millis(),
            status,
            summary,
            jobs,
            saved.worstFirst(),
            saved.notes(),
            saved.cases(),
            saved.evidence())
        .within(saved.scope());
  }

  public static FleetReport of(FleetReport saved) {
    List<NodeSummary> nodes = saved.nodes().stream().map(Recheck::node).toList();
    FleetReport merged = Fleet.merge(nodes, saved.version(), saved.time());
    Status status =
        saved.causes().stream()
            .map(FleetReport.SharedCause::status)
            .reduce(saved.status().worse(merged.status()), Status::worse);
    if (status == saved.status() && nodes.equals(saved.nodes())) {
      return saved;
    }
    boolean agrees = status == merged.status();
    return new FleetReport(
        saved.schema(),
        saved.version(),
        saved.time(),
        status,
        agrees
            ? merged.summary()
            : "The file's status, causes and nodes disagree, and the worst of them is "
                + status
                + ".",
        agrees ? merged.causes() : saved.causes(),
        saved.oddities(),
        nodes);
  }

  private static NodeSummary node(NodeSummary saved) {
    Status status =
        saved.causes().stream()
            .map(NodeSummary.Entry::status)
            .reduce(saved.status(), Status::worse)
            .worse(of(saved.cases()));
    if (status == saved.status()) {
      return saved;
    }
    String summary =
        corrected(
            saved.causes().stream()
                .filter(cause -> cause.status() == status)
                .map(NodeSummary.Entry::message),
            saved.status(),
            status);
    return new NodeSummary(
        saved.name(),
        status,
        saved.time(),
        summary,
        saved.jobs(),
        saved.verified(),
        saved.hardware(),
        saved.facts(),
        saved.causes(),
        saved.cases());
  }

  /** Cases that were all skipped prove nothing. */
  private static Status of(List<TestCase> cases) {
    boolean idle =
        !cases.isEmpty()
            && cases.stream().allMatch(each -> each.result() == TestCase.Result.SKIPPED);
    return cases.stream()
        .map(each -> each.result().status())
        .reduce(idle ? Status.UNKNOWN : Status.OK, Status::worse);
  }

  private static String corrected(Stream<String> messages, Status saved, Status status) {
    return Words.sentences(
        messages.findFirst().orElse(""),
        "The file says " + saved + ", but what it holds is " + status + ".");
  }

  private static JobResult job(JobResult saved, List<Finding> findings) {
    boolean leaks =
        findings.stream()
            .anyMatch(
                finding ->
                    finding.rule() != Rule.UNVERIFIED
                        && (finding.severity() == Severity.CRITICAL
                            || finding.rule().severity() == Severity.CRITICAL));
    boolean inDoubt =
        saved.verdict() == JobResult.Verdict.ISOLATED
            && findings.stream().anyMatch(finding -> finding.rule() == Rule.UNVERIFIED);
    JobResult.Verdict verdict =
        leaks
            ? JobResult.Verdict.LEAKING
            : inDoubt ? JobResult.Verdict.UNVERIFIED : saved.verdict();
    return new JobResult(
        saved.id(),
        verdict,
        saved.user(),
        saved.name(),
        saved.given(),
        saved.reaches(),
        saved.leaks(),
        saved.holds(),
        saved.lockedOut(),
        saved.unknown());
  }
}
