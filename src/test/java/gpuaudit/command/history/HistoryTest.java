package gpuaudit.command.history;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import gpuaudit.audit.Reports;
import gpuaudit.command.history.store.Segment;
import gpuaudit.command.history.store.Trigger;
import gpuaudit.command.history.timeline.HistoryQuery;
import gpuaudit.command.history.timeline.Timeline;
import gpuaudit.lab.Expect;
import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.Problem;
import gpuaudit.model.evidence.TestNode;
import gpuaudit.model.evidence.TestPlace;
import gpuaudit.model.finding.Status;
import gpuaudit.model.report.Report;
import gpuaudit.model.settings.Settings;
import gpuaudit.output.Format;
import gpuaudit.output.JsonReport;
import gpuaudit.output.Style;
import gpuaudit.text.Words;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.Writer;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.time.ZonedDateTime;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.jsoup.Jsoup;
import org.jsoup.nodes.Document;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class HistoryTest {
  private static final HistoryQuery ALL = new HistoryQuery(null, null, null, null, null);

  @TempDir Path dir;
  private Night night;

  @BeforeEach
  void start() {
    night = new Night(dir, Settings.Retention.DEFAULT);
  }

  private void lastNight() throws IOException {
    night
        .checks(60, 125, Night.twoJobs())
        .checks(130, 155, Night.intruded())
        .checks(160, 180, Night.twoJobs())
        .checks(220, 400, Night.twoJobs())
        .checks(405, 420, TestNode.gpus(2));
  }

  private String text(HistoryQuery question, long now) throws IOException {
    return HistoryText.render(night.ask(question, now), ZoneOffset.UTC, Style.PLAIN, false);
  }

  private static HistoryQuery job(String id) {
    return new HistoryQuery(id, null, null, null, null);
  }

  private List<String> gaps(long now) throws IOException {
    return night.ask(ALL, now).hosts().get(0).gaps().stream()
        .map(
            gap ->
                gap.from().toString().substring(11, 16)
                    + "-"
                    + gap.to().toString().substring(11, 16))
        .toList();
  }

  @Test
  void aJobsNightIsToldWithItsIntruderAndItsGaps() throws IOException {
    lastNight();

    assertThat(Expect.flat(text(job("1"), 420)))
        .contains(
            "1 job and 1 finding; 1 process had another's GPU open.",
            "pid 102 (python) of user cy, outside every job, had GPU 0 open from 2027-01-12"
                + " 02:10:00 to 02:35:00",
            "Exposed: cy had its GPU 0 open from 2027-01-12 02:10:00 to 02:35:00.",
            "GPU 0, 2027-01-12 01:00:00 to 06:40:00, isolated in 62 audits.",
            "Nobody was looking 2027-01-12 03:00:00 to 03:40:00");
    assertThat(text(job("slurm:2"), 420)).contains("No audit saw an intruder").doesNotContain("cy");
    assertThat(night.ask(job("3"), 420))
        .extracting(HistoryReport::status, HistoryReport::summary)
        .containsExactly(
            Status.UNKNOWN, "No audit saw job 3. Watched 5.3 of 6 node-hours (88.8%).");
  }

  @ParameterizedTest
  @CsvSource({
    "0,,,,slurm:1,100 102",
    "GPU-abc00001,,,,slurm:2,''",
    ",ana,,,slurm:1,100 102",
    ",bo,,,slurm:2,''",
    ",cy,,,'',102",
    ",,160,,slurm:1 slurm:2,100",
    ",,,130,slurm:1 slurm:2,100 102",
    ",,405,,'',''"
  })
  void itIsAskedByGpuUserAndTime(
      String gpu, String user, Long since, Long until, String jobs, String pids)
      throws IOException {
    lastNight();
    Timeline answer =
        night
            .ask(
                new HistoryQuery(
                    null,
                    gpu,
                    user,
                    since == null ? null : Night.at(since),
                    until == null ? null : Night.at(until)),
                420)
            .hosts()
            .get(0);

    assertThat(answer.jobs()).map(run -> run.id().toString()).isEqualTo(Words.split(jobs, ' '));
    assertThat(answer.holders())
        .map(holder -> String.valueOf(holder.pid()))
        .isEqualTo(Words.split(pids, ' '));
  }

  @Test
  void aJobIsOneRunAcrossVerdictsAndFiles() throws IOException {
    TestNode leaking = TestNode.gpus(2).job("ana", "0", TestPlace.opens("0", "1")).shownAs("7_1");
    night
        .checks(0, 0, TestNode.gpus(2).passing(1))
        .checks(5, 1500, Night.twoJobs())
        .checks(1505, 1510, leaking);

    assertThat(Segment.in(dir)).hasSize(2);
    assertThat(night.ask(job("7_1"), 1510).hosts().get(0).jobs())
        .singleElement()
        .extracting(Timeline.Run::audits)
        .isEqualTo(Map.of("isolated", 300L, "leaking", 2L));
    assertThat(night.ask(job("1"), 1510).hosts().get(0).jobs()).hasSize(1);
  }

  @Test
  void aMissedRunAFailedOneAndTheTimeSinceAreGaps() throws IOException {
    Report idle = TestNode.gpus(2).report();
    night
        .checks(0, 20, TestNode.gpus(2))
        .checks(30, 40, TestNode.gpus(2))
        .audit(
            45,
            Reports.ofSilentNode(
                "gpu01", idle.time(), Problem.onNode(Cause.SCAN_FAILED, "It hung.", "Look.")),
            Trigger.SINGLE)
        .checks(46, 51, TestNode.gpus(2));

    assertThat(gaps(55)).containsExactly("00:20-00:30", "00:40-00:46");
    assertThat(gaps(70)).endsWith("00:51-01:10");
  }

  @Test
  void watchIsLookingBetweenItsAuditsUntilItIsStopped() throws IOException {
    Report idle = TestNode.gpus(2).report();
    night
        .audit(0, idle, new Trigger(3600, true, false))
        .audit(1, idle, new Trigger(3600, false, false))
        .audit(60, idle, new Trigger(3600, false, false))
        .audit(62, idle, new Trigger(3600, true, false));

    assertThat(gaps(120)).containsExactly("01:00-01:02");
    assertThat(gaps(130)).endsWith("01:00-02:10");
  }

  @Test
  void aCrashAtAnyByteLosesNoEarlierAudit() throws IOException {
    night.checks(0, 5, Night.twoJobs());
    Path file = Segment.in(dir).get(0).file();
    long whole = Files.size(file);
    night.checks(10, 10, Night.intruded());
    byte[] bytes = Files.readAllBytes(file);

    for (int cut = (int) whole; cut < bytes.length; cut++) {
      Files.write(file, Arrays.copyOf(Arrays.copyOf(bytes, cut), cut + cut % 3));
      night.checks(15, 15, Night.twoJobs());
      HistoryReport answer = night.ask(job("1"), 15);
      assertThat(answer.summary()).as("cut at %d", cut).endsWith(". 1 job and no finding.");
      assertThat(answer.problems()).isEmpty();
      assertThat(answer.hosts().get(0).jobs().get(0).audits()).isEqualTo(Map.of("isolated", 3L));
      Files.deleteIfExists(Segment.numbered(dir, 2).file());
    }
  }

  @ParameterizedTest
  @CsvSource({
    "history 2, history 3, takes a newer gpu-audit",
    "gpu-audit h, other h, not a gpu-audit history",
    "foreign\t102, foreign\tx, damaged from line"
  })
  void aFileThatCannotBeReadIsNamedAndLeftAlone(String from, String to, String complaint)
      throws IOException {
    night.checks(0, 0, Night.twoJobs()).checks(5, 10, Night.intruded());
    Path file = Segment.in(dir).get(0).file();
    String damaged = Files.readString(file).replace(from, to);
    Files.writeString(file, damaged);
    night.checks(1500, 1500, Night.twoJobs());

    HistoryReport answer = night.ask(ALL, 1500);
    assertThat(answer.status()).isEqualTo(Status.UNKNOWN);
    assertThat(answer.problems()).singleElement().asString().contains(file.toString(), complaint);
    assertThat(answer.hosts().get(0).jobs()).isNotEmpty();
    assertThat(file).hasContent(damaged);
  }

  @Test
  void theOldestGoesFirstByAgeAndBySize() throws IOException {
    Night small = new Night(dir, new Settings.Retention(2, 1, null));
    for (int day = 0; day < 6; day++) {
      small.checks(day * 1440, day * 1440, Night.twoJobs());
    }
    assertThat(Segment.in(dir)).map(Segment::number).containsExactly(4L, 5L, 6L);

    for (int audit = 0; audit < 60; audit++) {
      TestNode busy = TestNode.gpus(1);
      for (int job = 0; job < 40; job++) {
        busy.job("u".repeat(500) + audit, "", TestPlace.opens());
      }
      small.checks(8000 + audit, 8000 + audit, busy);
      assertThat(Segment.in(dir).stream().mapToLong(each -> each.file().toFile().length()).sum())
          .isLessThanOrEqualTo(1 << 20);
    }
    Timeline kept = small.ask(ALL, 8060).hosts().get(0);
    assertThat(kept.audits()).isBetween(15L, 50L);
    assertThat(kept.watched().to()).isEqualTo(Night.at(8059).toString());
  }

  @Test
  void hostileNamesStayText() throws IOException {
    String name = "<b>\u001b[2J\n@1\twhole\t0\t-\n%2C+é,";
    night.checks(0, 5, TestNode.gpus(1).job(name, "0", TestPlace.opens("0")));
    HistoryReport answer = night.ask(ALL, 5);

    assertThat(answer.hosts().get(0).jobs())
        .singleElement()
        .extracting(Timeline.Run::user)
        .isEqualTo(name);
    assertThat(
            JsonReport.parseRecord(
                JsonReport.render(answer).getBytes(StandardCharsets.UTF_8), HistoryReport.class))
        .isEqualTo(answer);
    Expect.fitsATerminal(text(ALL, 5));
    assertThat(Jsoup.parse(HistoryPage.render(answer, ZoneOffset.UTC)).select(".lane .bar"))
        .singleElement()
        .satisfies(bar -> assertThat(bar.text()).startsWith("Job 1 (<b>\\x1b"));
  }

  @Test
  void theJsonOfALargeHistoryGoesToItsWriterPieceByPiece() throws IOException {
    TestNode busy = TestNode.gpus(1);
    for (int job = 0; job < 500; job++) {
      busy.job("user" + job, "", TestPlace.opens());
    }
    HistoryReport answer = night.checks(0, 0, busy).ask(ALL, 0);
    List<String> pieces = new ArrayList<>();
    Writer writer =
        new Writer() {
          @Override
          public void write(char[] text, int start, int length) {
            pieces.add(new String(text, start, length));
          }

          @Override
          public void flush() {}

          @Override
          public void close() {}
        };

    new HistoryFormats(answer, ZoneOffset.UTC, false)
        .print(Format.JSON, Style.PLAIN, new PrintWriter(writer));

    assertThat(String.join("", pieces))
        .hasSizeGreaterThan(100_000)
        .isEqualTo(JsonReport.render(answer));
    assertThat(pieces).extracting(String::length).allMatch(length -> length <= 16_384);
  }

  @Test
  void thePageHasALaneForEachGpuWithTheIntruderUnderTheJob() throws IOException {
    lastNight();
    Document page = Jsoup.parse(HistoryPage.render(night.ask(ALL, 420), ZoneId.of("Asia/Kolkata")));

    assertThat(page.select(".lane").eachText())
        .containsExactly("GPU 0 Job 1 (ana), exposed cy", "GPU 1 Job 2 (bo)");
    assertThat(page.select(".lane .intruder").attr("style"))
        .isEqualTo("left: 22.43%; width: 6.89%; --row: 1");
    assertThat(page.select(".axis span").eachText()).startsWith("07:00", "08:00");
    assertThat(page.select(".timeline > .unwatched").attr("title"))
        .endsWith("08:30:00 to 09:10:00");
  }

  @Test
  void aLongListIsCutToTheLatest() throws IOException {
    TestNode busy = TestNode.gpus(1);
    for (int job = 0; job < 30; job++) {
      busy.job("ana", "", TestPlace.opens());
    }
    night.checks(0, 0, busy.passing(31));

    assertThat(text(ALL, 0)).contains("Jobs (the last 12 of 31; -v shows all)");
    assertThat(HistoryText.render(night.ask(ALL, 0), ZoneOffset.UTC, Style.PLAIN, true))
        .contains("Job 1 (ana): No GPU", "Job 31: Not judged");
  }

  @ParameterizedTest
  @CsvSource({
    "8h, 01-11T23:00",
    "2 days ago, 01-10T07:00",
    "22:00, 01-11T21:00",
    "2:10, 01-12T01:10",
    "yesterday, 01-10T23:00",
    "Yesterday 9:30, 01-11T08:30",
    "2027-01-05 06:00, 01-05T05:00",
    "2027-01-05T06:00:00Z, 01-05T06:00",
    "now, 01-12T07:00"
  })
  void aTimeIsReadAsItIsTyped(String typed, String utc) throws IOException {
    ZonedDateTime now = Night.at(420).atZone(ZoneId.of("Europe/Paris"));

    assertThat(Moment.parse(typed, now)).isEqualTo("2027-" + utc + ":00Z");
    assertThatThrownBy(() -> Moment.parse(typed + "x", now))
        .isInstanceOf(IOException.class)
        .hasMessageContaining("is not a time");
  }

  @Test
  void aDoubtAboutTheNodeIsToldWithTheJobsOfThatTime() throws IOException {
    night.checks(
        0,
        0,
        TestNode.gpus(1).problem(Cause.HOLDERS_UNKNOWN).job("ana", "0", TestPlace.opens("0")));

    assertThat(text(job("1"), 0)).contains("holders-unknown (unverified)");
    assertThat(text(job("2"), 0))
        .startsWith("No audit saw job 2.")
        .contains("holders-unknown (unverified)");
  }
}
