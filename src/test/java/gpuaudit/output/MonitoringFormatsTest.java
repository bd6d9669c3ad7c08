package gpuaudit.output;

import static gpuaudit.model.evidence.TestNode.gpus;
import static gpuaudit.model.evidence.TestNode.mig;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import gpuaudit.model.finding.Status;
import gpuaudit.model.report.Report;
import java.io.IOException;
import java.util.Optional;
import java.util.stream.Stream;
import org.jsoup.Jsoup;
import org.jsoup.parser.Parser;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

class MonitoringFormatsTest {

  static Stream<Arguments> junit() {
    return Stream.of(
        arguments("a verified job passes", Samples.healthy(), "gpu-leak", ""),
        arguments("an idle node proves nothing", gpus(1).report(), "gpu-leak", "skipped"),
        arguments("an idle node's settings pass", gpus(1).report(), "misconfigured", ""),
        arguments("a leak fails", Samples.leaking(), "gpu-leak", "failure"),
        arguments("a waived leak is skipped", Samples.waived(), "gpu-leak", "skipped"),
        arguments("a doubt is an error", Samples.unverified(), "unverified", "error"),
        arguments("a passed case", Samples.accepted(), "one-gpu", ""),
        arguments("a failed case", Samples.accepted(), "no-gpu", "failure"),
        arguments("an unknown case", Samples.accepted(), "steps", "error"),
        arguments("a skipped case", Samples.accepted(), "mig", "skipped"));
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("junit")
  void junitHasATestForEachRuleAndCase(String name, Report report, String test, String outcome) {
    assertThat(
            Jsoup.parse(Format.JUNIT.render(report), Parser.xmlParser())
                .select("testcase[name=" + test + "]"))
        .map(found -> found.childrenSize() == 0 ? "" : found.child(0).tagName())
        .containsExactly(outcome);
  }

  static Stream<Arguments> metrics() {
    return Stream.of(
        arguments(Samples.healthy(), "status 0"),
        arguments(Samples.healthy(), "jobs_verified 1"),
        arguments(Samples.healthy(), "last_run_timestamp_seconds 1799746200"),
        arguments(Samples.leaking(), "status 2"),
        arguments(
            Samples.leaking(),
            "findings_by_cause{rule=\"gpu-leak\",cause=\"slurm-task-cgroup-off\",severity=\"critical\"}"
                + " 1"),
        arguments(Samples.waived(), "findings{rule=\"gpu-leak\"} 0"),
        arguments(Samples.waived(), "findings_waived 1"),
        arguments(Samples.waived(), "jobs{verdict=\"leaking\"} 1"),
        arguments(Samples.unverified(), "status 3"),
        arguments(Samples.unverified(), "jobs_verified 0"),
        arguments(mig().report(), "mig_instances 2"));
  }

  @ParameterizedTest(name = "{1}")
  @MethodSource("metrics")
  void prometheusHasTheSample(Report report, String sample) {
    assertThat(Format.PROMETHEUS.render(report).lines()).contains("gpu_audit_" + sample);
  }

  static Stream<Arguments> plugin() {
    return Stream.of(
        arguments(
            Samples.healthy(),
            0,
            "GPU_AUDIT OK: The summary. | jobs=1;;;0 verified=1;;;0 leaking=0;;0;0 "),
        arguments(
            Samples.waived(),
            0,
            " findings=0;;;0 waived=1;;;0 gpus=2;;;0 mig=0;;;0 time=0.900s;;;0 inferred=0;;;0\n"),
        arguments(
            Samples.withAnIdleWaiver(), 0, "OK: The summary. A waiver is expired or unused. | "),
        arguments(
            Samples.everyCell(),
            0,
            "CRITICAL: foreign-holder (opened-before-policy) +3 more: Process 100"),
        arguments(Samples.leaking(), 0, "Why slurm-task-cgroup-off. | "),
        arguments(Samples.leaking(), 1, " Fix: Fix slurm-task-cgroup-off. | "),
        arguments(Samples.waived(), 2, "\nwaived gpu-leak (slurm-task-cgroup-off): Job 1"),
        arguments(Samples.withAnIdleWaiver(), 2, "\nThe waiver of gpu-leak"),
        arguments(Samples.leaking(), 3, "\nprobe: on /dev/nvidia1, open() was allowed\n"));
  }

  @ParameterizedTest(name = "{2}")
  @MethodSource("plugin")
  void thePluginSaysMoreAtEachVerbosity(Report report, int verbosity, String text) {
    assertThat(PluginOutput.render(report, verbosity)).contains(text);
  }

  @Test
  void aRemarkIsNoIdleWaiverWhateverItSays() throws IOException {
    String json = JsonReport.render(Samples.withAnIdleWaiver()).replace("idle-waiver", "remark");

    assertThat(PluginOutput.render(JsonReport.parse(json.getBytes(UTF_8)), 0))
        .startsWith("GPU_AUDIT OK: The summary. | ");
  }

  @Test
  void aCheckWithoutAReportCanBeSentByNsca() {
    assertThat(PluginOutput.asNsca("h", "s", Status.UNKNOWN, PluginOutput.unknown("a|b")))
        .isEqualTo("h\ts\t3\tGPU_AUDIT UNKNOWN: a_b\n");
  }

  @ParameterizedTest
  @CsvSource({
    "a.txt,TEXT",
    "A.JSON,JSON",
    "a.html,HTML",
    "a.xml,JUNIT",
    "a.prom,PROMETHEUS",
    "json,"
  })
  void aFilesExtensionChoosesItsFormat(String file, Format format) {
    assertThat(Format.ofFile(file)).isEqualTo(Optional.ofNullable(format));
  }
}
