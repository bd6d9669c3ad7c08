package gpuaudit.replay;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import gpuaudit.audit.Schedulers;
import gpuaudit.host.Deadline;
import gpuaudit.host.Host;
import gpuaudit.host.bundle.BundleFile;
import gpuaudit.lab.Expect;
import gpuaudit.lab.ReportJson.Finding;
import gpuaudit.lab.ReportJson.Gpu;
import gpuaudit.lab.ReportJson.JobResult;
import gpuaudit.lab.ReportJson.Report;
import gpuaudit.model.finding.Rule;
import gpuaudit.model.snapshot.Proc;
import gpuaudit.text.Words;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Replays every node in src/test/fixtures, without root. */
class FixturesTest {
  private static final ObjectMapper JSON = new ObjectMapper();
  private static final String ALL = "gpuaudit.replay.Fixture#all";

  @ParameterizedTest(name = "{0}")
  @MethodSource(ALL)
  void scanFindsWhatTheLiveScanFound(Fixture fixture) {
    assertThat(fixture.directory().toFile().list())
        .as("the files of %s", fixture.directory())
        .containsAll(Fixture.BUNDLE_FILES)
        .contains(Fixture.EXPECTED);
    Report report = new Replay(fixture.directory()).scan();
    assertThat(fixture.directory().resolve(Fixture.EXPECTED))
        .as("%s", report.text())
        .hasContent(Fixture.outline(report));
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource(ALL)
  void theClassesAddUpToTheProcessTable(Fixture fixture) throws IOException {
    Host host = BundleFile.read(fixture.directory()).host();
    Deadline deadline = Deadline.in(Duration.ofMinutes(1));
    List<Object> tables = new ArrayList<>();
    for (Host pass : List.of(host, host.later(Duration.ZERO, deadline))) {
      tables.add(pass.processes(Set.of(), deadline).all().stream().map(Proc::pid).toList());
    }

    List<Integer> classified =
        new Replay(fixture.directory())
            .scan().evidence().processes().stream()
                .flatMap(group -> group.pids().stream())
                .sorted()
                .toList();
    assertThat(tables).contains(classified);
  }

  @Test
  void everyFixtureHasALabThatCanRecordItAgain() throws IOException {
    StringBuilder labs = new StringBuilder();
    for (File source : new File("src/test/java/gpuaudit/lab").listFiles()) {
      labs.append(Files.readString(source.toPath()));
    }
    assertThat(Fixture.all())
        .filteredOn(fixture -> labs.indexOf('"' + fixture.name() + '"') < 0)
        .isEmpty();
  }

  @Test
  void everyRuleAndEverySchedulerHasAFixture() throws IOException {
    StringBuilder expected = new StringBuilder();
    for (Fixture fixture : Fixture.all()) {
      expected.append(Files.readString(fixture.directory().resolve(Fixture.EXPECTED)));
    }
    assertThat(expected)
        .contains(Stream.of(Rule.values()).map(rule -> "finding " + rule + " ").toList())
        .contains(
            Schedulers.all().stream()
                .map(each -> each.names().id())
                .map(scheduler -> "job " + scheduler + ":")
                .toList());
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource(ALL)
  void devicesListsTheGpusThatTheScanJudged(Fixture fixture) {
    Replay replay = new Replay(fixture.directory());
    List<Gpu> gpus = replay.scan().evidence().inventory().gpus();
    Replay.Result devices = replay.run("devices", "--long");
    assertThat(devices.exitCode()).as(devices.err()).isZero();
    Expect.fitsATerminal(devices.out());
    assertThat(gpus)
        .isNotEmpty()
        .allSatisfy(gpu -> assertThat(devices.out()).contains(gpu.id()).contains(gpu.nodes()));
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource(ALL)
  void whoAgreesWithTheScanOnEachGpu(Fixture fixture) throws IOException {
    Replay replay = new Replay(fixture.directory());
    Report report = replay.scan();
    Replay.Result who = replay.run("who", "--format", "json");
    boolean unverified =
        report.findings().stream().anyMatch(found -> found.rule() == Rule.UNVERIFIED);
    assertThat(who.exitCode()).as(who.err()).isEqualTo(unverified ? 3 : 0);

    JsonNode uses = JSON.readTree(who.out()).path("gpus");
    assertThat(uses)
        .map(use -> use.at("/gpu/id").asText())
        .isEqualTo(report.evidence().inventory().gpus().stream().map(Gpu::id).toList());
    for (JsonNode use : uses) {
      String gpu = use.at("/gpu/id").asText();
      for (JobResult job : report.jobs()) {
        boolean given = job.given().contains(gpu);
        assertThat(names(use.path("givenTo"), job, report))
            .as("%s is given %s", job.id(), use)
            .isEqualTo(given);
        assertThat(names(use.path("couldOpen"), job, report))
            .as("%s could also open %s", job.id(), use)
            .isEqualTo(!given && job.reaches().contains(gpu));
      }
    }
    Expect.fitsATerminal(replay.run("who").out());
  }

  private static boolean names(JsonNode titles, JobResult job, Report report) {
    String shown =
        report.evidence().jobs().stream()
            .filter(each -> each.id().equals(job.id()))
            .flatMap(each -> Stream.ofNullable(each.shownAs()))
            .findFirst()
            .orElse(job.id().substring(job.id().indexOf(':') + 1));
    String title = shown + " (" + job.user() + ")";
    return titles.valueStream().anyMatch(each -> each.asText().contains(" " + title));
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource(ALL)
  void explainAgreesWithTheScanOnEachJob(Fixture fixture) {
    Replay replay = new Replay(fixture.directory());
    Report report = replay.scan();
    for (JobResult job : report.jobs()) {
      Replay.Result explained = replay.run("explain", job.id());
      List<Finding> own =
          report.findings().stream().filter(found -> job.id().equals(found.job())).toList();
      Expect.fitsATerminal(explained.out());
      String text = Expect.flat(explained.out());
      assertThat(text)
          .as(explained.err())
          .containsPattern("Verdict [A-Z]+: " + Words.kebab(job.verdict()));
      own.forEach(found -> assertThat(text).contains(found.rule() + " (" + found.cause() + ")"));
      assertThat(explained.exitCode() == 2)
          .as(text)
          .isEqualTo(
              job.verdict() == JobResult.Verdict.LEAKING
                  || report.findings().stream()
                      .anyMatch(
                          found ->
                              found.rule() == Rule.FOREIGN_HOLDER
                                  && found.exposes().contains(job.id())));
    }
    assertThat(replay.run("explain", "slurm:999").exitCode())
        .as("a job that is not there")
        .isEqualTo(3);
  }
}
