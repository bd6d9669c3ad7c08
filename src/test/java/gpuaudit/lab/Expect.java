package gpuaudit.lab;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.lab.ReportJson.Finding;
import gpuaudit.lab.ReportJson.Gpu;
import gpuaudit.lab.ReportJson.JobResult;
import gpuaudit.lab.ReportJson.Report;
import gpuaudit.model.finding.Status;
import java.util.List;
import java.util.Set;

/** Assertions about whole reports. Each failure shows the report as an admin would see it. */
public final class Expect {
  private Expect() {}

  /** OK, with no finding at all, and exactly these jobs verified. */
  public static void healthy(Report report, String... jobs) {
    findings(report, Status.OK);
    assertThat(report.jobs())
        .extracting(JobResult::id)
        .as(text(report))
        .containsExactlyInAnyOrder(jobs);
    assertThat(report.jobs())
        .extracting(JobResult::verdict)
        .doesNotContain(JobResult.Verdict.LEAKING, JobResult.Verdict.UNVERIFIED);
  }

  /** Each expected finding is "rule cause job", or "rule cause" if it has no job. */
  public static void findings(Report report, Status status, String... expected) {
    assertThat(report.findings())
        .map(Expect::brief)
        .as(text(report))
        .containsExactlyInAnyOrder(expected);
    assertThat(report.status()).as(text(report)).isEqualTo(status);
  }

  /** The report's one finding. */
  public static Finding only(Report report, Status status, String expected) {
    findings(report, status, expected);
    return report.findings().get(0);
  }

  public static Finding about(Report report, String job) {
    return report.findings().stream()
        .filter(finding -> job.equals(finding.job()))
        .findFirst()
        .orElseThrow(() -> new AssertionError(text(report)));
  }

  /** The audit's view of a job's reach must be the job's own. */
  public static void reachIs(Report report, String job, Set<String> opened) {
    List<String> truth =
        report.evidence().inventory().gpus().stream()
            .filter(gpu -> opened.containsAll(gpu.nodes()))
            .map(Gpu::id)
            .toList();
    assertThat(report.jobs())
        .filteredOn(result -> result.id().equals(job))
        .as(text(report))
        .singleElement()
        .extracting(JobResult::reaches)
        .isEqualTo(truth);
  }

  /** Only a `line to paste` may be longer, since it is never folded. */
  public static void fitsATerminal(String text) {
    assertThat(text.lines())
        .allSatisfy(line -> assertThat(line).doesNotContainPattern("\\p{Cntrl}"));
    assertThat(text.lines())
        .filteredOn(line -> !line.matches(" *(Fix: )?`[^`]*`\\S*"))
        .allSatisfy(line -> assertThat(line).hasSizeLessThanOrEqualTo(80));
  }

  /** Text with its wrapping undone. */
  public static String flat(String text) {
    return text.replaceAll("\\s+", " ");
  }

  private static String brief(Finding finding) {
    return finding.rule()
        + " "
        + finding.cause()
        + (finding.job() == null ? "" : " " + finding.job());
  }

  private static String text(Report report) {
    return report.text().replace("%", "%%");
  }

  /** Each case of an acceptance test, as "name result cause". */
  public static List<String> cases(Report report) {
    return report.cases().stream()
        .map(
            each ->
                each.name()
                    + " "
                    + each.result()
                    + (each.cause() == null ? "" : " " + each.cause()))
        .toList();
  }
}
