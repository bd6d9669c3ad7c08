package gpuaudit.audit;

import static gpuaudit.model.evidence.TestNode.gpus;
import static gpuaudit.model.evidence.TestNode.id;
import static gpuaudit.model.evidence.TestPlace.opens;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import gpuaudit.audit.attribute.Selection;
import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.Origin;
import gpuaudit.model.evidence.Probe;
import gpuaudit.model.evidence.TestNode;
import gpuaudit.model.finding.Finding;
import gpuaudit.model.report.Report;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

class SummaryTest {
  private static final String WAIVE =
      "waivers: {rule: %s, hosts: gpu01, reason: r, expires: 2027-02-01}";

  private static TestNode healthy() {
    return gpus(2).job("ana", "0", opens("0"));
  }

  private static TestNode leaking() {
    return healthy().job("bo", "1", opens("0", "1"));
  }

  private static TestNode held() {
    return healthy().job("bo", "1", opens("0", "1").holds("/dev/nvidia0"));
  }

  private static TestNode lost() {
    return healthy().job("bo", "1", opens().probe(Probe.Outcome.LOST));
  }

  static Stream<Arguments> headlines() {
    return Stream.of(
        arguments(gpus(1), "", "OK: No job was there to verify."),
        arguments(healthy(), "", "OK: The only job is isolated."),
        arguments(
            healthy().inferred(),
            "",
            "OK: The only job is isolated. 1 verdict rests on an inferred GPU map."),
        arguments(healthy().inferred().inDoubt(), "", "OK: The only job is isolated."),
        arguments(leaking(), "", "CRITICAL: 1 of 2 jobs is not isolated."),
        arguments(
            leaking(),
            WAIVE.formatted("gpu-leak"),
            "OK: Nothing needs attention. The config accepts that 1 of 2 jobs leaks. 1 finding"
                + " waived."),
        arguments(
            leaking(),
            "severity: {gpu-leak: info}",
            "OK: Nothing needs attention. The config accepts that 1 of 2 jobs leaks. The config"
                + " lowers gpu-leak to info."),
        arguments(
            leaking(),
            "severity: {gpu-leak: warning}",
            "WARNING: 1 of 2 jobs is not isolated. The config lowers gpu-leak to warning."),
        arguments(
            held(),
            "",
            "CRITICAL: Job 2 (bo) has GPU 0 open without an allocation, which exposes job 1 (ana)."
                + " 1 of 2 jobs is not isolated."),
        arguments(
            healthy().outsider("cy", Origin.CRON, opens().holds("/dev/nvidia1")),
            "",
            "CRITICAL: User cy has GPU 1 open without an allocation. No leak was found in job 1"
                + " (ana)."),
        arguments(lost(), "", "UNKNOWN: 1 of 2 jobs could not be verified."),
        arguments(
            lost(),
            WAIVE.formatted("unverified"),
            "OK: Nothing needs attention. The config accepts that 1 of 2 jobs is unverified. 1"
                + " finding waived."),
        arguments(
            lost().outsider("cy", Origin.CRON, opens("0")),
            "",
            "WARNING: User cy can open GPU 0 from outside every job. 1 of 2 jobs could not be"
                + " verified."),
        arguments(
            healthy().outsider("cy", Origin.CRON, opens("0")),
            "",
            "WARNING: The only job is isolated, but 1 finding needs attention."),
        arguments(
            healthy().outsider("cy", Origin.CRON, opens("0")),
            "severity: {outside-job: critical}",
            "CRITICAL: User cy can open GPU 0 from outside every job. No leak was found in job 1"
                + " (ana)."),
        arguments(
            gpus(1).problem(Cause.PARTIAL_VIEW).job("ana", "0", opens("0")),
            "",
            "UNKNOWN: Why partial-view. No leak was found in job 1 (ana)."),
        arguments(
            gpus(2).fault(Cause.NO_POLICY, "1"),
            "",
            "WARNING: The settings leave GPU 1 unprotected (no-policy)."));
  }

  @ParameterizedTest(name = "{2}")
  @MethodSource("headlines")
  void theHeadlineAgreesWithTheStatus(TestNode node, String config, String expected) {
    Report report = node.report(config);
    assertThat(
            report.status()
                + ": "
                + Summary.of(report.jobs(), report.findings(), report.evidence()))
        .isEqualTo(expected);
  }

  @Test
  void theVictimIsToldWhoHasItsGpu() {
    Report node = held().report();
    List<Finding> exposing =
        node.findings().stream().filter(new Selection(List.of(id(1)), null)::includes).toList();
    assertThat(Summary.of(node.jobs().subList(0, 1), exposing, node.evidence()))
        .isEqualTo(
            "Job 2 (bo) has GPU 0 open without an allocation, which exposes job 1 (ana). No leak"
                + " was found in job 1 (ana).");
  }

  @Test
  void aScanOfOneJobAmongSeveralNamesIt() {
    Report node = healthy().job("bo", "1", opens("1")).report();
    assertThat(Summary.of(node.jobs().subList(1, 2), List.of(), node.evidence()))
        .isEqualTo("Job 2 (bo) is isolated.");
  }

  @Test
  void onlyAMapThatIsNotInDoubtIsNotedAsInferred() {
    assertThat(notes(healthy().inferred())).singleElement().asString().contains("was inferred");
    assertThat(notes(healthy().inferred().inDoubt())).isEmpty();
  }

  @Test
  void aSkippedJobIsNamed() {
    assertThat(notes(healthy().passing(7)))
        .containsExactly(
            "Skipped, because it is starting or ending, or has no process of its own: slurm:7.");
  }

  private static List<String> notes(TestNode node) {
    return Summary.notes(node.evidence(), node.report().jobs(), node.report().findings());
  }
}
