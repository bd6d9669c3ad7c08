package gpuaudit.command;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.command.history.HistoryReport;
import gpuaudit.command.history.summary.Incident;
import gpuaudit.command.history.summary.PeriodSummary;
import gpuaudit.command.history.timeline.Timeline;
import gpuaudit.lab.Expect;
import gpuaudit.output.JsonReport;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.Test;

/** What users have stored must open in every later release. These files are never made again. */
class FrozenFormatsTest {
  @Test
  void aBundleOfFormat1GivesItsVerdict() {
    String bundle = "--replay=src/test/resources/format-1-bundle.zip";
    Cli.Result scan = Cli.run("scan", bundle);

    assertThat(scan.code()).as(scan.out()).isEqualTo(2);
    assertThat(Expect.flat(scan.out()))
        .contains(
            "2 of 2 jobs are not isolated",
            "gpu-leak (slurm-constrain-devices-off)",
            "Set ConstrainDevices=yes")
        .doesNotContain("unverified");
    assertThat(Cli.run("devices", bundle).out()).startsWith("3 GPUs");
    assertThat(Cli.run("who", "0", bundle).out()).contains("given to    job 1 (vision)");
    assertThat(Cli.run("explain", "1", bundle).out()).contains("CRITICAL: leaking");
  }

  @Test
  void aHistoryOfFormat1TellsItsNight() throws IOException {
    Cli.Result result =
        Cli.run(
            "history",
            "--from=src/test/resources/format-1-history",
            "--until=2027-01-12T07:00Z",
            "--format=json");
    Timeline night =
        JsonReport.parseRecord(result.out().getBytes(StandardCharsets.UTF_8), HistoryReport.class)
            .hosts()
            .get(0);

    assertThat(result.code()).isZero();
    assertThat(night.audits()).isEqualTo(66);
    assertThat(night.jobs())
        .map(run -> run.id() + " " + run.gpus().size() + " " + run.audits())
        .containsExactly(
            "slurm:1 1 {isolated=66}",
            "slurm:2 1 {isolated=29}",
            "slurm:3 1 {isolated=26, leaking=13}",
            "slurm:2 2 {isolated=37}");
    assertThat(night.holders())
        .filteredOn(holder -> holder.standing() == Timeline.Relation.FOREIGN)
        .map(holder -> holder.user() + " " + holder.seen().from() + " " + holder.seen().to())
        .containsExactly("speech 2027-01-12T02:10:00Z 2027-01-12T02:35:00Z");
    assertThat(night.findings())
        .map(Timeline.Alarm::cause)
        .containsExactly("cron", "partial-policy");
    assertThat(night.gaps())
        .containsExactly(
            new Timeline.Period(
                Instant.parse("2027-01-12T03:00:00Z"), Instant.parse("2027-01-12T03:40:00Z")));
  }

  @Test
  void aBundleAndAReportOfRelease020TellTheSame() {
    for (List<String> command :
        List.of(
            List.of("scan", "--replay=src/test/resources/release-0.2.0-bundle.zip"),
            List.of("report", "src/test/resources/release-0.2.0-report.json"))) {
      Cli.Result result = Cli.run(command.toArray(String[]::new));
      assertThat(result.code()).as(result.out()).isEqualTo(2);
      assertThat(Expect.flat(result.out()))
          .contains("foreign-holder (cron)", "gpu-leak (policy-not-applied)")
          .doesNotContain("unverified");
    }
  }

  @Test
  void aHistoryOfFormat2KeepsItsEvents() throws IOException {
    Cli.Result result =
        Cli.run(
            "history",
            "--from=src/test/resources/format-2-history",
            "--summary",
            "--until=2026-12-31T07:55:53Z",
            "--format=json");
    PeriodSummary period =
        JsonReport.parseRecord(result.out().getBytes(StandardCharsets.UTF_8), PeriodSummary.class);
    assertThat(period.incidents())
        .map(Incident::cause)
        .containsExactly("cron", "policy-not-applied");
    assertThat(period.exposed())
        .map(it -> it.user() + " " + it.how() + " " + it.by())
        .containsExactly("vision opened [speech]");
    assertThat(period.actions()).map(PeriodSummary.Done::kind).containsExactly("accepted");
    assertThat(period.exemptions())
        .map(PeriodSummary.InForce::text)
        .containsExactly("units: telegraf.service");
    assertThat(period.coverage().opensSeenHours())
        .isPositive()
        .isLessThan(period.coverage().askedHours());
  }
}
