package gpuaudit.command.check;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import gpuaudit.command.Cli;
import gpuaudit.host.live.LiveHost;
import gpuaudit.lab.Expect;
import gpuaudit.lab.ReportSchema;
import gpuaudit.model.report.ReportScope;
import gpuaudit.output.JsonReport;
import gpuaudit.text.HostNames;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A report of one job, or of another host, never says that this node is OK. */
class ReportScopeTest {
  private static final Path FIXTURES = Path.of("src/test/fixtures");
  private static final String HEALTHY = "slurm-v2-healthy";

  /** Job 1 is isolated there, and somebody outside jobs can open its GPU. */
  private static final String FAULTY = "slurm-v2-ssh-not-adopted";

  private static final String HERE = LiveHost.local().auditor().hostName();

  @TempDir Path dir;

  /** A replayed audit, as if this host had just made it. */
  private static ObjectNode audit(String fixture, String command) throws IOException {
    String json =
        Cli.run((command + " --format=json --replay=" + FIXTURES.resolve(fixture)).split(" "))
            .out();
    ReportSchema.checked(json);
    ObjectNode report = (ObjectNode) new ObjectMapper().readTree(json);
    return of(HERE, report.put("time", Instant.now().toString()));
  }

  private static ObjectNode of(String host, ObjectNode report) {
    ((ObjectNode) report.get("host")).put("name", host);
    return report;
  }

  private String save(String name, ObjectNode report) throws IOException {
    return Files.writeString(dir.resolve(name), report.toString()).toString();
  }

  private static String partial(String command) throws IOException {
    ObjectNode whole = audit(FAULTY, "scan");
    for (var seen : whole.at("/evidence/observations")) {
      if (seen.at("/place/job").asText().equals("slurm:1")) {
        return command
            .replace("PID", seen.at("/place/pids/0").asText())
            .replace("CGROUP", seen.at("/place/cgroups/v2").asText());
      }
    }
    throw new AssertionError("the fixture has no job 1");
  }

  @ParameterizedTest
  @CsvSource({
    "scan --job 1, job",
    "scan --cgroup CGROUP, cgroup",
    "explain 1, job",
    "explain pid:PID, process"
  })
  void aPartOfAFaultyNodeIsNotTheNode(String command, String kind) throws IOException {
    String whole = save("whole.txt", audit(FAULTY, "scan"));
    ObjectNode part = audit(FAULTY, partial(command));
    assertThat(part.get("status").asText()).isEqualTo("OK");
    assertThat(part.at("/scope/kind").asText()).isEqualTo(kind);

    ObjectNode released = part.deepCopy().without("scope");
    for (ObjectNode report : List.of(part, released)) {
      String file = save("part.json", report);
      Cli.Result check = Cli.run("check", "--from", file);
      assertThat(check.out()).startsWith("GPU_AUDIT UNKNOWN: ").contains("not the node");
      assertThat(check.code()).isEqualTo(3);
      Cli.Result fleet = Cli.run("report", dir.toString());
      assertThat(Expect.flat(fleet.out())).contains("1 node: 1 UNKNOWN", "not the node");
      assertThat(fleet.code()).isEqualTo(3);
      assertThat(Expect.flat(Cli.run("report", file).out())).contains("This report covers only");
      for (String later : List.of(file, dir.toString())) {
        assertThat(Cli.run("diff", whole, later).out())
            .contains("NOT CHECKED")
            .doesNotContain("FIXED", "and is OK");
      }
    }
  }

  @Test
  void aLeakCountsWhateverElseItsReportLeavesOut() throws IOException {
    String file = save("a.json", audit("slurm-v2-constrain-devices-off", "scan --job 1"));
    assertThat(Cli.run("check", "--from", file).out())
        .startsWith("GPU_AUDIT CRITICAL: ")
        .contains("covers only one job");
    assertThat(Cli.run("report", dir.toString()).code()).isEqualTo(2);
  }

  static Stream<String> fixtures() throws IOException {
    try (Stream<Path> all = Files.list(FIXTURES)) {
      return all.map(path -> path.getFileName().toString()).toList().stream();
    }
  }

  @ParameterizedTest
  @MethodSource("fixtures")
  void aWholeAuditIsKnownForOneWithoutItsScope(String fixture) throws IOException {
    String json = Cli.run("scan", "--format=json", "--replay=" + FIXTURES.resolve(fixture)).out();
    var report = JsonReport.parse(json.getBytes(UTF_8));
    assertThat(report.scope()).isEqualTo(ReportScope.NODE);
    assertThat(report.within(null).covers()).isEqualTo(ReportScope.NODE);
  }

  @Test
  void anotherHostsReportIsOkOnlyForThatHost() throws IOException {
    ObjectNode report = audit(HEALTHY, "scan");
    assertThat(Cli.run("check", "--from", save("own.json", report)).code()).isZero();

    String other = save("other.json", of("gpu014.example.org", report));
    assertThat(Cli.run("check", "--from", other).out())
        .startsWith("GPU_AUDIT UNKNOWN: ")
        .contains("is of another host, gpu014.example.org");
    assertThat(Cli.run("check", "--from", other, "-H", "GPU014").code()).isZero();
    assertThat(Cli.run("check", "--from", other, "--passive=nsca").out())
        .startsWith("gpu014\tgpu-audit\t0\t");
    assertThat(Cli.run("check", "--from", other, "--passive=nsca", "-H", "gpu015").out())
        .startsWith("gpu015\tgpu-audit\t3\t");
  }

  @Test
  void aPassiveResultForNoHostIsRefused() throws IOException {
    String file = save("own.json", audit(HEALTHY, "scan"));
    Cli.Result result = Cli.run("check", "--from", file, "--passive=nsca", "-H", "");
    assertThat(result.code()).isEqualTo(3);
    assertThat(result.out() + result.err()).contains("name can't be empty");
  }

  @ParameterizedTest
  @CsvSource({
    "gpu01, GPU01.example.org, true",
    "gpu01.example.org, gpu01, true",
    "gpu01.example.org, gpu01.example.com, false",
    "gpu01, gpu011, false",
    "10.0.0.1, 10.0.0.2, false"
  })
  void aShortNameIsItsFullName(String one, String other, boolean same) {
    assertThat(HostNames.same(one, other)).isEqualTo(same);
  }

  @Test
  void anotherMachineFixesNothingButARenamedOneDoes() throws IOException {
    String old = save("old.json", audit("slurm-v2-constrain-devices-off", "scan"));
    String renamed = save("renamed.json", of("gpu014", audit(HEALTHY, "scan")));
    Path other = dir.resolve("other.json");
    Files.writeString(other, Files.readString(Path.of(renamed)).replace("\"GPU-", "\"GPU-f"));
    assertThat(Cli.run("diff", old, renamed).out()).contains("FIXED");
    assertThat(Cli.run("diff", old, other.toString()).out())
        .contains("NOT CHECKED", "two hosts")
        .doesNotContain("FIXED");
  }

  @ParameterizedTest
  @ValueSource(strings = {"report", "diff", "check --from"})
  void aSummaryIsNoReport(String command) {
    Cli.run("scan", "--replay=" + FIXTURES.resolve(HEALTHY), "--output=" + dir.resolve("a.json"));
    Path summary = dir.resolve(".a.json.summary");
    Cli.Result result =
        Cli.run((command + (" " + summary).repeat(command.equals("diff") ? 2 : 1)).split(" "));
    assertThat(result.out() + result.err()).contains("it is not a gpu-audit report");
    assertThat(result.code()).isEqualTo(3);
    assertThat(Cli.run("report", dir.toString()).out()).contains("1 node: 1 OK");
  }
}
