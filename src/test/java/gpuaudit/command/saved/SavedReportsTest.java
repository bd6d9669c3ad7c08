package gpuaudit.command.saved;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import gpuaudit.command.Cli;
import gpuaudit.lab.Expect;
import gpuaudit.lab.ReportSchema;
import gpuaudit.model.evidence.TestNode;
import gpuaudit.output.Format;
import gpuaudit.output.JsonReport;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** {@code report} and {@code diff}, on a real report and edits of it. */
class SavedReportsTest {
  private static final Path RELEASED = Path.of("src/test/resources/schema-1-report.json");

  @TempDir Path dir;

  /** {@code edits} are pairs of text and its replacement. */
  private String saved(String name, String... edits) throws IOException {
    String json =
        Files.readString(RELEASED)
            .replace("\"name\": \"gpu01\"", "\"name\": \"" + name + ".example.org\"");
    for (int i = 0; i < edits.length; i += 2) {
      assertThat(json).contains(edits[i]);
      json = json.replace(edits[i], edits[i + 1]);
    }
    return Files.writeString(dir.resolve(name + ".json"), json).toString();
  }

  @ParameterizedTest
  @EnumSource
  void aReportOrAFleetIsRenderedInAnyFormat(Format format) throws IOException {
    String one = saved("gpu014");
    assertThat(Cli.run("report", one, "--format", format.toString()))
        .satisfies(result -> assertThat(result.out()).contains("policy-not-applied"))
        .extracting(Cli.Result::code)
        .isEqualTo(2);
    assertThat(Cli.run("report", one, saved("gpu015"), "--format", format.toString()))
        .satisfies(result -> assertThat(result.out()).contains("policy-not-applied"))
        .extracting(Cli.Result::code)
        .isEqualTo(2);
  }

  @Test
  void aBadFileIsNamedAndTheOthersAreStillMerged() throws IOException {
    saved("gpu014");
    saved("gpu015");
    saved("gpu017", "535.216.03", "580.95.05");
    String newer = saved("gpu020", "\"schema\": 1", "\"schema\": 2");
    Files.writeString(dir.resolve("gpu021.json"), "{\"schema\": 1, \"host\"");
    Cli.Result result = Cli.run("report", dir.toString());
    assertThat(result.code()).isEqualTo(2);
    assertThat(result.err()).contains("gpu020.json: it has schema 2", "gpu021.json: it is damaged");
    assertThat(Expect.flat(result.out()))
        .contains(
            "5 nodes: 3 CRITICAL, 2 UNKNOWN.",
            "gpu014 XXX??",
            "gpu[014-015,017]: Look in slurmd's log",
            "gpu017: driver NVIDIA 580.95.05, where 2 nodes have NVIDIA 535.216.03");
    assertThat(Cli.run("report", newer).code()).isEqualTo(3);
    assertThat(Cli.run("report", Files.createDirectory(dir.resolve("empty")).toString()).code())
        .isEqualTo(3);
  }

  @Test
  void aReleasedFleetReportOpensWhole() throws IOException {
    Path released = Path.of("src/test/resources/schema-1-fleet.json");
    String again = Cli.run("report", released.toString(), "--format", "json").out();
    assertThat(ReportSchema.checkedFleet(again).nodes()).isNotEmpty();
    assertThat(new ObjectMapper().readTree(again))
        .isEqualTo(new ObjectMapper().readTree(released.toFile()));
  }

  @Test
  void hostileTextStaysTextInTheFleetPage() throws IOException {
    String page =
        Cli.run(
                "report",
                saved("a"),
                saved("b", "535.216.03", "<img src=x>", "Look in", "<script>"),
                "--format",
                "html")
            .out();
    assertThat(org.jsoup.Jsoup.parse(page).select("img, script")).isEmpty();
    assertThat(page).contains("&lt;img src=x&gt;", "&lt;script&gt;");
  }

  @Test
  void onlyWhatIsNewDecidesADiff() throws IOException {
    String old = saved("gpu014");
    Cli.Result same =
        Cli.run(
            "diff",
            old,
            saved("later", "slurm:2", "slurm:77", "535.216.03", "580.95.05", "22.05.8", "24.11.5"));
    assertThat(same.code()).isZero();
    assertThat(Expect.flat(same.out()))
        .contains(
            "0 new, 0 fixed, 3 unchanged",
            "driver: NVIDIA 535.216.03 -> NVIDIA 580.95.05",
            "scheduler: slurm 22.05.8 -> slurm 24.11.5");

    Cli.Result otherCause =
        Cli.run(
            "diff",
            old,
            saved("cause", "ssh-not-adopted\",\n    \"message", "cron\",\n    \"message"));
    assertThat(otherCause.code()).isEqualTo(1);
    assertThat(otherCause.out())
        .contains(
            "NEW outside-job (cron)", "FIXED outside-job (ssh-not-adopted)", "UNCHANGED gpu-leak");

    Cli.Result otherGpu = Cli.run("diff", old, saved("moved", "0000:10:00.0", "0000:1f:00.0"));
    assertThat(otherGpu.code()).isEqualTo(2);
    assertThat(Expect.flat(otherGpu.out()))
        .contains(
            "NEW gpu-leak (policy-not-applied) on 0000:1f:00.0 ",
            "GPU 0000:1f:00.0: (none) -> NVIDIA A100");
    assertThat(Cli.run("diff", old, dir + "/none.json").code()).isEqualTo(3);
  }

  @Test
  void theFindingsDecideWhateverTheFileClaims() throws IOException {
    String edited =
        saved(
            "gpu014",
            "\"status\": \"CRITICAL\"",
            "\"status\": \"OK\"",
            "\"leaking\"",
            "\"isolated\"");
    Cli.Result result = Cli.run("report", edited);
    assertThat(result.code()).isEqualTo(2);
    assertThat(Expect.flat(result.out()))
        .contains("The file says OK, but what it holds is CRITICAL.", " leaking ");
    assertThat(Cli.run("report", dir.toString()).code()).isEqualTo(2);
    Files.writeString(
        Path.of(edited),
        Files.readString(Path.of(edited))
            .replaceFirst("\"time\": \".*\"", "\"time\": \"" + Instant.now() + "\""));
    assertThat(Cli.run("check", "--from", edited).out()).startsWith("GPU_AUDIT CRITICAL");
  }

  @Test
  void theCausesDecideAFleetsStatus() throws IOException {
    ObjectNode fleet =
        (ObjectNode)
            new ObjectMapper().readTree(Path.of("src/test/resources/schema-1-fleet.json").toFile());
    fleet.put("status", "OK").putArray("causes");
    fleet.get("nodes").forEach(node -> ((ObjectNode) node).put("status", "OK"));
    Path file = Files.writeString(dir.resolve("fleet.json"), fleet.toString());
    assertThat(Cli.run("report", file.toString()).out())
        .startsWith("CRITICAL")
        .contains("CRITICAL gpu-leak");
    assertThat(Cli.run("report", dir.toString()).code()).isEqualTo(2);
  }

  @Test
  void aSavedStatusNeverGetsBetter() throws IOException {
    String json = JsonReport.render(TestNode.gpus(1).report()).replace("\"OK\"", "\"UNKNOWN\"");
    assertThat(Cli.run("report", Files.writeString(dir.resolve("a.json"), json).toString()).code())
        .isEqualTo(3);
  }

  @ParameterizedTest
  @EnumSource(names = {"TEXT", "HTML"})
  void theAgeOfAnOldReportShows(Format format) throws IOException {
    String time = new ObjectMapper().readTree(RELEASED.toFile()).get("time").asText();
    String old = saved("old", time, Instant.now().minus(Duration.ofDays(800)).toString());
    String fresh = saved("fresh", time, Instant.now().toString());
    assertThat(Cli.run("report", old, "--format=" + format).out())
        .contains("This report is 2 years old, from 20");
    assertThat(Cli.run("report", fresh, "--format=" + format).out())
        .doesNotContain("This report is");
    assertThat(Cli.run("report", old, fresh, "--format=" + format).out())
        .contains("1 report is not current: old (2 years old, from 20");
    assertThat(Cli.run("diff", fresh, old).out()).contains("The new report is 2 years old");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {"[1, 2", "{}", "{\"schema\": 1, \"nodes\": []}", "{\"a\": {\"schema\": 1}}"})
  void otherJsonIsRefusedByName(String json) throws IOException {
    Cli.Result result =
        Cli.run("report", Files.writeString(dir.resolve("other.json"), json).toString());
    assertThat(result.code()).isEqualTo(3);
    assertThat(result.err()).contains("other.json: it is not a gpu-audit report");
  }
}
