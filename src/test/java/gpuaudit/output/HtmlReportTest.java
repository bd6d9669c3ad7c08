package gpuaudit.output;

import static gpuaudit.model.evidence.TestNode.gpus;
import static gpuaudit.model.evidence.TestNode.mig;
import static gpuaudit.model.evidence.TestPlace.devicesList;
import static gpuaudit.model.evidence.TestPlace.opens;
import static gpuaudit.model.evidence.TestPlace.programs;
import static gpuaudit.model.evidence.TestPrograms.DENIES_GPU_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import gpuaudit.model.evidence.Policy;
import gpuaudit.model.report.Report;
import java.io.IOException;
import java.util.stream.Stream;
import org.jsoup.Jsoup;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

class HtmlReportTest {

  private static Report under(Policy policy) {
    return gpus(2).job("ana", "0", opens("0").under(policy)).report();
  }

  static Stream<Arguments> cases() {
    return Stream.of(
        arguments(
            "the facts",
            Samples.healthy(),
            "header dd",
            "2 GPUs|550.54|Slurm 24.05.1|6.8.0, cgroup v1|Debian 12"),
        arguments("no finding", Samples.healthy(), "#findings p", "None."),
        arguments(
            "a finding",
            Samples.leaking(),
            "#findings h3",
            "critical gpu-leak cause: slurm-task-cgroup-off"),
        arguments("a waived finding", Samples.waived(), "#findings h3 .tag", "waived"),
        arguments(
            "a note",
            Samples.withAnIdleWaiver(),
            ".notes li",
            "The waiver of gpu-leak in c.yaml:2 is unused: it matches no finding."),
        arguments("the jobs", Samples.healthy(), "#matrix tbody th", "1 ana · train"),
        arguments("the scheduler's indices", mig().report(), "#inventory td:last-child", "0, 1"),
        arguments(
            "acceptance cases", Samples.accepted(), "#cases .tag", "passed|failed|unknown|skipped"),
        arguments("a v1 list", under(devicesList("c 195:0 rw")), "#policies pre", "c 195:0 rw"),
        arguments(
            "a list that hides",
            Samples.healthy(),
            ".policy p",
            "On /job. This line hides any denials, so the probe decides."),
        arguments(
            "a program",
            under(programs(DENIES_GPU_1)),
            ".policy summary",
            "Program no_gpu_1 for job 1"),
        arguments(
            "no program", under(programs()), ".policy summary", "No program (cgroup v2) for job 1"),
        arguments(
            "an unreadable policy",
            under(Policy.unreadable(2, "/job", "gone")),
            ".policy p",
            "On /job. Gone"));
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("cases")
  void itShows(String name, Report report, String selector, String texts) {
    assertThat(Jsoup.parse(Format.HTML.render(report)).select(selector).eachText())
        .containsExactly(texts.split("\\|"));
  }

  @Test
  void idsCausesAndNotesAreHostileTextToo() throws IOException {
    String json =
        JsonReport.render(Samples.leaking())
            .replace("\"notes\": []", "\"notes\": [\"note\"]")
            .replaceAll("\"(slurm:1|slurm-task-cgroup-off|0000:10:00.0|note)\"", "\"$1\u202e\"");

    assertThat(Format.HTML.render(JsonReport.parse(json.getBytes(UTF_8))))
        .contains("1\\u202e", "note\\u202e")
        .doesNotContain("\u202e");
  }
}
