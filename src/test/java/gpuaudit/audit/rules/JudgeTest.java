package gpuaudit.audit.rules;

import static gpuaudit.model.evidence.TestNode.gpus;
import static gpuaudit.model.evidence.TestNode.id;
import static gpuaudit.model.evidence.TestPlace.opens;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import gpuaudit.audit.config.ConfigFile;
import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.TestNode;
import gpuaudit.model.report.JobResult;
import gpuaudit.model.report.Report;
import java.io.IOException;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

class JudgeTest {

  static Stream<Arguments> verdicts() {
    return Stream.of(
        arguments("confined", gpus(2).job("ana", "0", opens("0")), "", "isolated"),
        arguments("only a warning", gpus(2).job("ana", "0", opens()), "", "isolated"),
        arguments(
            "a warning raised to critical",
            gpus(2).job("ana", "0", opens()),
            "severity: {locked-out: critical}",
            "leaking"),
        arguments("a leak", leaking(), "", "leaking"),
        arguments("a leak lowered to info", leaking(), "severity: {gpu-leak: info}", "leaking"),
        arguments(
            "a waived leak",
            leaking(),
            "waivers: {rule: gpu-leak, user: ana, reason: r, expires: 2027-02-01}",
            "leaking"),
        arguments("a leak beside a doubt", leaking().problem(Cause.HOLDERS_UNKNOWN), "", "leaking"),
        arguments(
            "a doubt",
            gpus(2).job("ana", "0", opens("0")).problem(Cause.HOLDERS_UNKNOWN),
            "",
            "unverified"),
        arguments("no allocation", gpus(2).job("ana", null, opens("0")), "", "unverified"));
  }

  private static TestNode leaking() {
    return gpus(2).job("ana", "0", opens("0", "1"));
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("verdicts")
  void aJobGetsItsVerdict(String name, TestNode node, String config, String verdict)
      throws IOException {
    assertThat(
            node.report(
                    "gpu01",
                    ConfigFile.parse("c.yaml", config, "gpu01", List.of("slurm", "kubernetes")))
                .jobs())
        .singleElement()
        .extracting(JobResult::verdict)
        .hasToString(verdict);
  }

  @Test
  void aJobThatWasNotProbedHasNoRowButStillOwnsItsGpu() {
    Report report = leaking().job("bo", "1").report();

    assertThat(report.jobs()).map(JobResult::id).containsExactly(id(1));
    assertThat(report.findings().get(0).exposes()).containsExactly(id(2));
  }
}
