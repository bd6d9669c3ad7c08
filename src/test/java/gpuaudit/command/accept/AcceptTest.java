package gpuaudit.command.accept;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.host.Deadline;
import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.Note;
import gpuaudit.model.evidence.Problem;
import gpuaudit.model.finding.Finding;
import gpuaudit.model.finding.Status;
import gpuaudit.model.report.Report;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class AcceptTest {
  private final FakeCluster cluster = new FakeCluster(3);
  private boolean quick;

  private Report accept() {
    return new Accept(
            cluster, quick, Duration.ofSeconds(3), Deadline.in(Duration.ofMinutes(1)), line -> {})
        .run(() -> Instant.EPOCH);
  }

  private static List<String> cases(Report report) {
    return report.cases().stream()
        .map(
            each ->
                each.name()
                    + " "
                    + (each.cause() == null ? each.result() : each.result() + " " + each.cause()))
        .toList();
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aSoundNodeIsAcceptedHoweverItsGpusAreTaken(boolean several) {
    cluster.several = several;
    Report report = accept();
    assertThat(cases(report))
        .containsExactly("no-gpu passed", "one-gpu passed", "every-gpu passed", "release passed");
    assertThat(report.status()).isEqualTo(Status.OK);
    assertThat(report.cases().get(2).jobs()).hasSize(3);
    assertThat(report.notes()).map(Note::text).contains("Not tested: real jobs.");
    assertThat(cluster.cleanedUp).isTrue();
  }

  @Test
  void aNodeWithTwoSlotsTakesRounds() {
    cluster.slots = 2;
    assertThat(accept().summary()).isEqualTo("Accepted: 4 cases passed.");
  }

  @Test
  void aQuickTestRunsOneCanaryWithNoGpu() {
    quick = true;
    assertThat(cases(accept())).containsExactly("no-gpu passed", "release passed");
    cluster.alsoOpen.add("2");
    assertThat(accept().status()).isEqualTo(Status.CRITICAL);
  }

  @Test
  void aQuickTestThatIsRefusedProvesNothing() {
    quick = true;
    cluster.refuses = canary -> true;
    assertThat(accept().summary())
        .isEqualTo("Not accepted. No canary was seen to be denied a GPU.");
  }

  @Test
  void aLeakFails() {
    cluster.alsoOpen.add("2");
    Report report = accept();
    assertThat(report.status()).isEqualTo(Status.CRITICAL);
    assertThat(cases(report)).contains("no-gpu failed partial-policy");
  }

  @Test
  void aCanaryThatOpensMoreThanTheAuditSeesFails() {
    cluster.lies = true;
    assertThat(cases(accept())).contains("no-gpu failed canary-disagrees");
  }

  @Test
  void aGpuThatIsNeverHandedOutFails() {
    cluster.handedOut = 2;
    assertThat(cases(accept())).contains("every-gpu failed never-allocated");
  }

  @Test
  void aTestInWhichNoGpuCanBeHadProvesNothing() {
    cluster.refuses = canary -> canary.gpus() > 0;
    Report report = accept();
    assertThat(cases(report)).contains("one-gpu skipped refused");
    assertThat(report.status()).isEqualTo(Status.UNKNOWN);
  }

  @Test
  void nothingIsSubmittedToANodeThatTakesNoJobs() {
    cluster.obstacle = Problem.onNode(Cause.NODE_UNAVAILABLE, "It is drained.", "Resume it.");
    Report report = accept();
    assertThat(report.summary()).isEqualTo("Not accepted. It is drained.");
    assertThat(report.cases()).isEmpty();
  }

  @Test
  void theCanariesAreRemovedWhenTheTestBreaksOff() {
    cluster.failingScan = 2;
    Report report = accept();
    assertThat(report.findings()).map(Finding::cause).containsExactly(Cause.ACCEPT_FAILED);
    assertThat(cluster.running).isEmpty();
  }
}
