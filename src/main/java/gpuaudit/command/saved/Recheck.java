package gpuaudit.command.saved;

import gpuaudit.model.evidence.JobId;
import gpuaudit.model.finding.Finding;
import gpuaudit.model.finding.Status;
import gpuaudit.model.report.JobResult;
import gpuaudit.model.report.Report;
import gpuaudit.model.report.TestCase;
import gpuaudit.text.Lists;
import gpuaudit.text.Words;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Holds a saved status or verdict against the findings beside it. It can only get worse, since an
 * acceptance test may rightly be UNKNOWN with no finding.
 */
public final class Recheck {
  private Recheck() {}

  public static Report of(Report saved) {
    Map<@Nullable JobId, List<Finding>> byJob = Lists.grouped(saved.findings(), Finding::job);
    List<JobResult> jobs =
        saved.jobs().stream()
            .map(job -> job.with(byJob.getOrDefault(job.id(), List.of())))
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
        .within(saved.scope())
        .provenIf(saved.proven())
        .kept(saved.upkeep());
  }

  /** Cases that were all skipped prove nothing. */
  public static Status of(List<TestCase> cases) {
    boolean idle =
        !cases.isEmpty()
            && cases.stream().allMatch(each -> each.result() == TestCase.Result.SKIPPED);
    return cases.stream()
        .map(each -> each.result().status())
        .reduce(idle ? Status.UNKNOWN : Status.OK, Status::worse);
  }

  public static String corrected(Stream<String> messages, Status saved, Status status) {
    return Words.sentences(
        messages.findFirst().orElse(""),
        "The file says " + saved + ", but what it holds is " + status + ".");
  }
}
