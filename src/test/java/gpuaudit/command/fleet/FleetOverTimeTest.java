package gpuaudit.command.fleet;

import static gpuaudit.model.evidence.TestNode.gpus;
import static gpuaudit.model.evidence.TestPlace.opens;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.ObjectMapper;
import gpuaudit.command.Cli;
import gpuaudit.lab.ReportJson;
import gpuaudit.model.evidence.TestNode;
import gpuaudit.model.report.Report;
import gpuaudit.model.settings.Settings;
import gpuaudit.output.JsonReport;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.Map;
import org.jsoup.Jsoup;
import org.jsoup.nodes.Document;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Directories of reports, as {@code fleet --keep} leaves them day by day. */
class FleetOverTimeTest {
  @TempDir Path dir;

  private String save(String day, String host, TestNode node, Duration age) throws IOException {
    Report report = node.report(host, Settings.DEFAULT);
    Path folder = Files.createDirectories(dir.resolve(day));
    Files.writeString(
        folder.resolve(host + ".json"),
        JsonReport.render(report)
            .replace(report.time().toString(), Instant.now().minus(age).toString()));
    return folder.toString();
  }

  private static TestNode busy(String... opened) {
    return gpus(2).job("ana", "0", opens(opened));
  }

  @Test
  void idleNodesStandOutAsAHostRange() throws IOException {
    String today = save("today", "gpu01", busy("0"), Duration.ZERO);
    for (int i = 2; i <= 19; i++) {
      save("today", "gpu%02d".formatted(i), gpus(2), Duration.ZERO);
    }
    Cli.Result text = Cli.run("report", today);
    assertThat(text.code()).isZero();
    assertThat(text.out())
        .contains(
            "19 nodes: 19 OK (18 idle, so not proven). 1 job verified.",
            "gpu01 .iiiiiiiii iiiiiiiii\n",
            "    gpu-audit fleet --accept --quick --as USER -w 'gpu[02-19]'\n");

    save("today", "gpu20", busy("0"), Duration.ofDays(3));
    Files.writeString(Path.of(today, "gpu21.json"), "{");
    String json = Cli.run("report", today, "--format", "json").out();
    ReportJson.readFleet(json);
    ObjectMapper mapper = new ObjectMapper();
    assertThat(mapper.treeToValue(mapper.readTree(json).get("gaps"), Object.class))
        .isEqualTo(Map.of("idle", "gpu[02-19]", "stale", "gpu20", "unproven", "gpu21"));
    Document page = Jsoup.parse(Cli.run("report", today, "--format", "html").out());
    assertThat(page.select("#map td.idle")).hasSize(18);
    assertThat(page.select("#map td.stale").attr("title")).isEqualTo("gpu20: OK, but stale");
    assertThat(page.select("#gaps pre").text()).endsWith("-w 'gpu[02-21]'");
    assertThat(Cli.run("report", today, "--format", "prometheus").out())
        .contains("gpu_audit_fleet_nodes_not_proven{gap=\"idle\"} 18\n");
  }

  @Test
  void aBusyFleetHasNothingToProve() throws IOException {
    save("today", "gpu01", busy("0"), Duration.ZERO);
    assertThat(Cli.run("report", save("today", "gpu02", busy("0", "1"), Duration.ZERO)).out())
        .contains("gpu01 .X\n")
        .doesNotContain("proven", "idle");
  }

  @Test
  void diffTakesDirectoriesAndFleetReports() throws IOException {
    save("old", "gpu01", busy("0", "1"), Duration.ofDays(1));
    String old = save("old", "gpu02", busy("0"), Duration.ofDays(1));
    save("new", "gpu01", busy("0"), Duration.ZERO);
    String now = save("new", "gpu02", busy("0", "1"), Duration.ZERO);
    String merged = dir.resolve("old.json").toString();
    Cli.run("report", old, "--output", merged);

    Cli.Result result = Cli.run("diff", old, now);
    assertThat(result.code()).isEqualTo(2);
    assertThat(result.out())
        .containsPattern("NEW gpu-leak \\(.*\\) on gpu02\n")
        .containsPattern("FIXED gpu-leak \\(.*\\) on gpu01\n");
    assertThat(Cli.run("diff", merged, now)).isEqualTo(result);
    assertThat(Cli.run("diff", now, now).code()).isZero();

    Cli.Result empty = Cli.run("diff", old, Files.createDirectory(dir.resolve("none")).toString());
    assertThat(empty.code()).isEqualTo(3);
    assertThat(empty.err()).contains("none: it holds no report");
  }
}
