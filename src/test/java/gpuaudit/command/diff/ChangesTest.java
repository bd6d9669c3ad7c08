package gpuaudit.command.diff;

import static gpuaudit.model.evidence.TestNode.gpus;
import static gpuaudit.model.evidence.TestPlace.opens;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import gpuaudit.audit.Changes;
import gpuaudit.audit.Reports;
import gpuaudit.command.fleet.merge.Fleet;
import gpuaudit.model.evidence.Basis;
import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.Origin;
import gpuaudit.model.evidence.Probe;
import gpuaudit.model.evidence.Problem;
import gpuaudit.model.evidence.TestNode;
import gpuaudit.model.finding.Finding;
import gpuaudit.model.finding.Status;
import gpuaudit.model.report.Report;
import gpuaudit.output.Style;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

class ChangesTest {
  private static final String WAIVER =
      "waivers: {rule: gpu-leak, user: ana, reason: r, expires: %s}";

  private static TestNode leaking() {
    return gpus(2).job("ana", "0", opens("0", "1"));
  }

  private static TestNode login() {
    return gpus(2).outsider("bo", Origin.CRON, opens("1"));
  }

  private static Report onlyTheFirstJob(Report all) {
    return new Report(
        1,
        "",
        all.host(),
        all.time(),
        0,
        Status.OK,
        "",
        all.jobs().subList(0, 1),
        List.of(),
        List.of(),
        List.of(),
        all.evidence());
  }

  static Stream<Arguments> cases() {
    Report leak = leaking().report();
    Report waived = leaking().report(WAIVER.formatted("2027-01-12"));
    Report second = gpus(2).job("cy", "1", opens("1")).job("ana", "0", opens("0", "1")).report();
    TestNode lost = gpus(2).job("ana", "0", opens().probe(Probe.Outcome.LOST));
    return Stream.of(
        arguments(
            "mended", leak, gpus(2).job("ana", "0", opens("0")).report(), Changes.Kind.CLEARED),
        arguments("the job ended", leak, gpus(2).report().provenIf(true), Changes.Kind.CLEARED),
        arguments(
            "mended, beside a bad record",
            leak,
            gpus(2).problem(Cause.BAD_RECORD).job("ana", "0", opens("0")).report(),
            Changes.Kind.CLEARED),
        arguments("the job is unverified", leak, lost.report(), Changes.Kind.NOT_CHECKED),
        arguments(
            "that doubt is waived",
            leak,
            lost.report(WAIVER.formatted("2027-01-12").replace("gpu-leak", "unverified")),
            Changes.Kind.NOT_CHECKED),
        arguments("the job is ending", leak, gpus(2).passing(1).report(), Changes.Kind.NOT_CHECKED),
        arguments(
            "its scheduler failed",
            leak,
            gpus(2).problem(Cause.SCHEDULER_FAILED).report(),
            Changes.Kind.NOT_CHECKED),
        arguments(
            "the view is partial",
            leak,
            gpus(2).problem(Cause.PARTIAL_VIEW).job("ana", "0", opens("0")).report(),
            Changes.Kind.NOT_CHECKED),
        arguments(
            "the scan failed",
            leak,
            Reports.ofSilentNode("gpu01", leak.time(), Problem.onNode(Cause.SCAN_FAILED, "", "")),
            Changes.Kind.NOT_CHECKED),
        arguments(
            "the scan was of another job",
            second,
            onlyTheFirstJob(second),
            Changes.Kind.NOT_CHECKED),
        arguments(
            "open files were not read",
            gpus(2).job("ana", "0", opens("0").holds("/dev/nvidia1")).report(),
            gpus(2).problem(Cause.HOLDERS_UNKNOWN).job("ana", "0", opens("0")).report(),
            Changes.Kind.NOT_CHECKED),
        arguments(
            "a login's probe was lost",
            login().report(),
            gpus(2).outsider("bo", Origin.CRON, opens().probe(Probe.Outcome.LOST)).report(),
            Changes.Kind.NOT_CHECKED),
        arguments(
            "another's probe was lost",
            login().report(),
            gpus(2).outsider("cy", Origin.CRON, opens().probe(Probe.Outcome.LOST)).report(),
            Changes.Kind.CLEARED),
        arguments("it was waived", leak, waived, Changes.Kind.UNCHANGED),
        arguments(
            "the waiver lapsed",
            waived,
            leaking().report(WAIVER.formatted("2027-01-11")),
            Changes.Kind.WAIVER_LAPSED),
        arguments(
            "its severity went up",
            leaking().report("severity: {gpu-leak: info}"),
            leak,
            Changes.Kind.NEW));
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("cases")
  void aFindingClearsOnlyIfItWouldHaveBeenSeen(
      String name, Report old, Report now, Changes.Kind expected) {
    Finding finding = old.findings().get(0);
    for (Changes.About subject : Changes.About.values()) {
      assertThat(
              Changes.between(
                  Map.of(finding.rule(), List.of(Changes.Fingerprint.of(finding))),
                  Changes.fingerprints(
                      now.findings().stream().collect(Collectors.groupingBy(Finding::rule))),
                  Changes.fateIn(now, subject)))
          .containsEntry(finding.rule(), expected);
    }
  }

  @Test
  void aLeakThatWentWithItsJobIsFixedOnlyOnAProvenNode() {
    Report idle = gpus(2).report();
    assertThat(Diff.between(leaking().report(), idle, null).summary())
        .startsWith("0 new, 0 fixed, 0 unchanged, 1 not checked.");
    assertThat(Diff.between(leaking().report(), idle.provenIf(true), null).summary())
        .startsWith("0 new, 1 fixed");
  }

  @ParameterizedTest
  @CsvSource({"bo, '0 fixed, 0 unchanged, 1 exempted'", "cy, '1 fixed, 0 unchanged.'"})
  void anIntruderWhoIsExemptedIsNotFixed(String exempt, String tally) {
    TestNode node = gpus(2).job("ana", "0", opens("0"));
    Report before = gpus(2).outsider("bo", Origin.CRON, opens().holds("/dev/nvidia0")).report();
    Report after =
        node.site(exempt, Basis.EXEMPT_USER, exempt, opens().holds("/dev/nvidia0")).report();
    assertThat(Diff.between(before, after, null).summary()).contains(tally);
    assertThat(
            FleetDiff.between(
                    List.of(Fleet.summarise("n", before)),
                    List.of(Fleet.summarise("n", after)),
                    after.time())
                .summary())
        .contains(tally);
  }

  @Test
  void aDiffSaysWhatWasNotChecked() {
    Difference difference =
        Diff.between(leaking().report(), gpus(2).problem(Cause.SCHEDULER_FAILED).report(), null);
    assertThat(DiffText.render(difference, Style.PLAIN))
        .startsWith("UNKNOWN: 1 new, 0 fixed, 0 unchanged, 1 not checked.")
        .contains("NOT CHECKED gpu-leak")
        .doesNotContain("FIXED");
  }

  @Test
  void aLapsedWaiverSetsTheStatusOfADiff() {
    assertThat(
            DiffText.render(
                Diff.between(
                    leaking().report(WAIVER.formatted("2027-01-12")), leaking().report(), null),
                Style.PLAIN))
        .startsWith("CRITICAL: 1 new, 0 fixed")
        .contains("NEW gpu-leak (no-policy) on 0000:11:00.0, whose waiver has lapsed");
  }
}
