package gpuaudit.lab;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.lab.ReportJson.Finding;
import gpuaudit.lab.ReportJson.JobResult;
import gpuaudit.lab.ReportJson.Report;
import gpuaudit.model.finding.Rule;
import gpuaudit.model.finding.Status;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.api.parallel.Isolated;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Floods that take the whole machine. */
@Tag("stress")
@Isolated
@Execution(ExecutionMode.SAME_THREAD)
class FloodIT {
  /** Each flood is in job a. Job b leaks, and that must be seen within the time of a check. */
  @ParameterizedTest
  @ValueSource(strings = {"processes 24000", "generations 1500", "descriptors 1500"})
  void noFloodHidesAnotherJobsLeak(String flood) {
    try (Lab lab = Lab.start(Lab.Layout.V2)) {
      lab.sh(
          """
          gpus 0 1
          deny /jobs/a 195:1
          declare_job a /dev/nvidia0
          declare_job b /dev/nvidia1
          process_in /jobs/a vision '/lab/flood %s'
          process_in /jobs/b speech
          """
              .formatted(flood));
      Report report = lab.report("gpu-audit check --format json");
      assertThat(Expect.about(report, "declared:b").rule()).isEqualTo(Rule.GPU_LEAK);
      assertThat(report.status()).isEqualTo(Status.CRITICAL);
      System.out.printf(
          "%s: %d ms, %s%n",
          flood, report.millis(), report.findings().stream().map(Finding::cause).toList());
    }
  }

  /** Up to four programs share the search by turns, so each gets one of these neighbours. */
  @Test
  void everyShareOfACrowdIsSearchedForOpenGpus() {
    try (Lab lab = Lab.start(Lab.Layout.V2)) {
      lab.sh(
          """
          gpus 0; holdable /dev/nvidia0 7; deny /jobs/crowd 1:7; declare_job crowd
          process_in /jobs/crowd vision '/lab/flood processes 8000'; declare_job a /dev/nvidia0
          for _ in 1 2 3 4; do process_in /jobs/a speech 'exec 3</dev/nvidia0'; done
          """);
      Report report = lab.report("gpu-audit scan --format json");
      assertThat(report.status()).isEqualTo(Status.OK);
      assertThat(report.evidence().holders())
          .extracting(ReportJson.Holder::job)
          .containsExactly("declared:a", "declared:a", "declared:a", "declared:a");
    }
  }

  /** So many processes leave no time to look twice at them all. */
  @Test
  void aCrowdedNodeOnWhichEveryJobLeaksIsCriticalWithinTheTimeOfACheck() {
    try (Lab lab = Lab.start(Lab.Layout.V2)) {
      lab.sh(
          """
          gpus 0 1
          for job in {1..40}; do declare_job $job ''; process_in /jobs/$job vision '/lab/flood processes 600'; done
          """);
      Report report = lab.report("gpu-audit check --format json");
      assertThat(report.status()).isEqualTo(Status.CRITICAL);
      assertThat(report.jobs())
          .hasSize(40)
          .extracting(JobResult::verdict)
          .doesNotContain(JobResult.Verdict.ISOLATED);
    }
  }
}
