package gpuaudit.command.history;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.command.Cli;
import gpuaudit.command.history.store.Fact;
import gpuaudit.command.history.store.Segment;
import gpuaudit.command.history.store.Trigger;
import gpuaudit.command.history.summary.Exposure;
import gpuaudit.command.history.summary.GpuHours;
import gpuaudit.command.history.summary.Incident;
import gpuaudit.command.history.summary.PeriodSummary;
import gpuaudit.command.history.summary.SummaryCsv;
import gpuaudit.command.history.timeline.History;
import gpuaudit.command.history.timeline.HistoryQuery;
import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.TestNode;
import gpuaudit.model.evidence.TestPlace;
import gpuaudit.model.finding.Status;
import gpuaudit.model.report.Report;
import gpuaudit.model.settings.Settings;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jsoup.Jsoup;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A period on one page, from copies of nodes' histories. */
class PeriodSummaryTest {
  @TempDir Path dir;

  private Night node(String name) throws IOException {
    return new Night(Files.createDirectories(dir.resolve(name)), Settings.Retention.DEFAULT);
  }

  private static PeriodSummary summary(long until, Night... nodes) throws IOException {
    HistoryQuery question = new HistoryQuery(null, null, null, Night.at(0), null);
    List<PeriodSummary> parts = new ArrayList<>();
    for (Night node : nodes) {
      String name = node.dir().getFileName().toString();
      History.Answer answer =
          new History(node.dir(), name, List.of()).ask(question, false, Night.at(until));
      parts.add(PeriodSummary.of(answer.timeline(), answer.problems()).on(name));
    }
    return PeriodSummary.merged(parts, List.of(), List.of(), question.period(Night.at(until)));
  }

  private static TestNode pushed(String victim) {
    return TestNode.gpus(2)
        .job(victim, "0", TestPlace.opens("0"))
        .job("bo", "1", TestPlace.opens("0", "1"));
  }

  @Test
  void oneBadPushIsOneIncidentWithItsVictims() throws IOException {
    PeriodSummary period =
        summary(
            60,
            node("a").checks(0, 10, Night.twoJobs()).checks(15, 60, pushed("ana")),
            node("b").checks(0, 25, TestNode.gpus(2)).checks(30, 60, pushed("di")),
            node("c").checks(0, 60, Night.twoJobs()));
    assertThat(period.status()).isEqualTo(Status.CRITICAL);
    assertThat(period.summary())
        .isEqualTo("Watched 3 of 3 node-hours (100%). 1 incident exposed 2 users.");
    assertThat(period.incidents())
        .singleElement()
        .extracting(Incident::hosts, Incident::start, Incident::end)
        .containsExactly(List.of("a", "b"), Night.at(15), Night.at(60));
    assertThat(period.exposed())
        .map(it -> it.user() + " " + it.host() + " " + it.how() + " " + it.by())
        .containsExactly("ana a reachable [bo]", "di b reachable [bo]");
  }

  @Test
  void coverageComesFirstAndANodeThatWasNotReadIsUnknown() throws IOException {
    PeriodSummary period = summary(600, node("a").checks(0, 60, Night.twoJobs()), node("b"));
    assertThat(period.summary())
        .startsWith("Watched 1 of 20 node-hours (5%). 1 of 2 nodes was not read.");
    assertThat(period.status()).isEqualTo(Status.UNKNOWN);
  }

  @Test
  void usageTellsWhatWasWastedFromWhatWasTaken() throws IOException {
    assertThat(summary(60, node("a").checks(0, 60, Night.intruded())).usage())
        .containsExactly(
            new GpuHours("cy", 0, 0, 1, 1),
            new GpuHours("bo", 1, 1, 0, 0),
            new GpuHours("ana", 1, 0, 0, 0));
  }

  @Test
  void aDescriptorThatWasInheritedIsNoFurtherOpen() throws IOException {
    Report held = Night.intruded().report();
    List<String> gpu = List.of(held.evidence().inventory().gpus().get(0).id().toString());
    String time = String.valueOf(Night.at(5).getEpochSecond() - 1);
    Fact byItsParent =
        new Fact(Fact.Kind.OPEN, "", "cy", gpu, "foreign", 99, "sh", "2", List.of(time, time));
    Night night =
        node("a")
            .checks(0, 0, Night.twoJobs())
            .audit(5, held, Trigger.SINGLE, Settings.DEFAULT, List.of(byItsParent));
    assertThat(summary(5, night).usage().get(0).opensNeverGiven()).isEqualTo(2);

    // One that turns up later has been opened afresh.
    night.checks(10, 10, Night.twoJobs()).checks(15, 15, Night.intruded());
    assertThat(summary(15, night).usage().get(0).opensNeverGiven()).isEqualTo(3);
  }

  @Test
  void aUsersTextIsNeverAFormula() throws IOException {
    PeriodSummary period = summary(5, node("a").checks(0, 5, pushed("=cmd|\"x\",1")));
    assertThat(SummaryCsv.EXPOSED.render(period).lines())
        .hasSize(2)
        .last()
        .asString()
        .startsWith("\"'=cmd|\"\"x\"\",1\",1,a,0,");
  }

  @Test
  void exemptionsAreListedWithTheirTimes() throws IOException {
    Night night = node("a").checks(0, 5, Night.twoJobs());
    for (long minute : List.of(10L, 15L)) {
      night.audit(
          minute,
          Night.twoJobs().report(),
          Trigger.SINGLE,
          Settings.DEFAULT.exempting(List.of("cy"), List.of()),
          List.of());
    }
    assertThat(summary(20, night.checks(20, 20, Night.twoJobs())).exemptions())
        .singleElement()
        .satisfies(it -> assertThat(it.text()).contains("cy"))
        .extracting(PeriodSummary.InForce::from, PeriodSummary.InForce::to)
        .containsExactly(Night.at(10), Night.at(15));
  }

  @Test
  void theJsonHasTheWorstStatusAndAJobThatNeverRanIsUnknown() throws IOException {
    String from =
        "--from="
            + node("a")
                .checks(0, 5, Night.intruded())
                .checks(10, 10, TestNode.gpus(1).problem(Cause.HOLDERS_UNKNOWN))
                .dir();
    assertThat(Cli.run("history", from, "--format=json").out())
        .contains("\"status\": \"CRITICAL\"")
        .doesNotContain("\"status\": \"OK\"");
    assertThat(Cli.run("history", from, "--job=999").code()).isEqualTo(3);
    assertThat(Cli.run("history", from, "--summary").code()).isEqualTo(2);
    assertThat(Cli.run("history", from, "--until=2027-01-12", "--job=1").code())
        .as("that day is included")
        .isZero();
  }

  @Test
  void anOldLeakIsDrawnAmongThousandsOfSoundJobs() throws IOException {
    Night night = node("a").checks(0, 0, pushed("ana"));
    for (int audit = 1; audit <= 50; audit++) {
      TestNode sound = TestNode.gpus(50);
      for (int gpu = 0; gpu < 50; gpu++) {
        sound.job(100 * audit + gpu, "di", "" + gpu, TestPlace.opens("" + gpu));
      }
      night.checks(5 * audit, 5 * audit, sound);
    }
    assertThat(
            Jsoup.parse(
                    HistoryPage.render(
                        night.ask(new HistoryQuery(null, null, null, null, null), 250),
                        ZoneOffset.UTC))
                .select(".lane .bar")
                .eachText())
        .anyMatch(bar -> bar.contains("Job 2 (bo), leaking"));
  }

  @Test
  void zerosInTheMiddleOfAFileStartANewOne() throws IOException {
    Night night = node("a").checks(0, 20, Night.twoJobs());
    Path file = Segment.in(night.dir()).get(0).file();
    byte[] bytes = Files.readAllBytes(file);
    Arrays.fill(bytes, bytes.length - 60, bytes.length - 52, (byte) 0);
    Files.write(file, bytes);
    assertThat(summary(30, night.checks(25, 30, Night.intruded())).exposed())
        .map(Exposure::user)
        .containsExactly("ana");
    assertThat(Segment.in(night.dir())).hasSize(2);
  }
}
