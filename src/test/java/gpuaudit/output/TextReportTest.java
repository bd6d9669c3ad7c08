package gpuaudit.output;

import static gpuaudit.model.evidence.TestNode.gpus;
import static gpuaudit.model.evidence.TestNode.mig;
import static gpuaudit.model.evidence.TestPlace.opens;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import gpuaudit.model.evidence.TestNode;
import gpuaudit.model.report.Report;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

class TextReportTest {

  @Test
  void aLeakReadsFromVerdictToFix() {
    assertThat(Format.TEXT.render(Samples.leaking()))
        .isEqualTo(
            """
            CRITICAL: The summary.
            gpu01: 2 GPUs, Slurm 24.05.1, cgroup v1, probed with open(), 0.9 s
            1 job verified

            JOB          GPU 0  1
            1 ana            o  X   leaking

            o given   . denied   X can open, not given

            CRITICAL gpu-leak (slurm-task-cgroup-off)
              Job 1 (ana) was given GPU 0 but can also open GPU 1. Why
              slurm-task-cgroup-off.
                place: step batch, uid 1000, in /job
                policy: devices.list reads "a *:* rwm", which shows no denials
                probe: on /dev/nvidia1, open() was allowed
              Fix: Fix slurm-task-cgroup-off.
            """);
  }

  static Stream<Arguments> cases() {
    TestNode crowded = gpus(2);
    IntStream.range(0, 5).forEach(unused -> crowded.job("ana", "", opens("0", "1")));
    return Stream.of(
        arguments(
            "each kind of cell",
            Samples.everyCell(),
            """
            1 ana            o  .  X  H  !  ?  .   leaking
            2 bo             .  .  .  .  .  .  -   isolated
            3 cy             .  +  .  .  .  .  .   unverified
            """),
        arguments(
            "instances",
            mig().job("ana", "0/8/0", opens("0/8/0")).report(),
            "MIG GI 78\n1 ana            .o  isolated"),
        arguments("no probe", Samples.unverified(), "cgroup v1, policies only, 0.9 s"),
        arguments(
            "an idle node", gpus(1).report(), "gpu01: 1 GPU, Slurm 24.05.1, cgroup v1, 0.9 s"),
        arguments("a waived finding", Samples.waived(), "\n  Waived: until 2027-02-01: moving\n"),
        arguments(
            "a note",
            Samples.withAnIdleWaiver(),
            "\nNote: The waiver of gpu-leak in c.yaml:2 is unused"),
        arguments(
            "many alike", crowded.report(), "\n  The same for job 2, job 3, job 4 and job 5.\n"),
        arguments(
            "acceptance cases",
            Samples.accepted(),
            "PASSED   one-gpu: Fine.\nFAILED   no-gpu (no-policy): It leaks.\n"));
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("cases")
  void itShows(String name, Report report, String text) {
    assertThat(Format.TEXT.render(report)).contains(text);
    assertThat(TextReport.render(report, Style.COLOUR).replaceAll("\u001b\\[[\\d;]+m", ""))
        .isEqualTo(Format.TEXT.render(report));
  }

  @Test
  void aLineToPasteIsNotFolded() {
    String line = "`exempt: {units: [jupyter-speech-singleuser.service]}`";
    assertThat(
            new Page()
                .wrapped(
                    "  Fix: ",
                    "If the site vouches for this process, add " + line + " to the config.")
                .toString()
                .lines())
        .hasSize(2)
        .anyMatch(each -> each.contains(line));
  }
}
