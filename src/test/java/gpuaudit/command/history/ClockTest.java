package gpuaudit.command.history;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.command.history.store.Segment;
import gpuaudit.command.history.timeline.HistoryQuery;
import gpuaudit.model.evidence.TestNode;
import gpuaudit.model.evidence.TestPlace;
import gpuaudit.model.settings.Settings;
import gpuaudit.text.Words;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What the history keeps while the clock is wrong, and afterwards. */
class ClockTest {
  private static final long DAY = 1440;

  @TempDir Path dir;
  private Settings.Retention limits = new Settings.Retention(30, 50, null);

  private void audit(long minute) throws IOException {
    new Night(dir, limits).checks(minute, minute, Night.twoJobs());
  }

  /** Two audits on each of these days. */
  private void days(int from, int to) throws IOException {
    for (int day = from; day <= to; day++) {
      audit(day * DAY);
      audit(day * DAY + DAY / 2);
    }
  }

  private List<Long> files() throws IOException {
    return Segment.in(dir).stream().map(Segment::number).toList();
  }

  /** {@code errors} are the days by which the clock is off in each audit. */
  @ParameterizedTest
  @CsvSource({
    "29, 40",
    "0, 40",
    "29, 40 40 40 40",
    "0, 40 41 42",
    "29, 40 80 4000",
    "29, -40 -40 -40",
    "0, -40",
    "29, -20000",
    "0, 40 0 40 0 40 0 40",
    "29, -40 40 -40 40"
  })
  void noAuditIsLost(int lastDay, String errors) throws IOException {
    days(0, lastDay);
    long minute = lastDay * DAY + DAY / 2;
    List<String> wrong = Words.split(errors, ' ');
    for (String error : wrong) {
      minute += 5;
      audit(minute + Long.parseLong(error) * DAY);
    }
    audit(minute + 5);

    assertThat(
            new Night(dir, limits)
                .ask(new HistoryQuery(null, null, null, null, null), minute + 5)
                .hosts()
                .get(0)
                .audits())
        .isEqualTo(2L * (lastDay + 1) + wrong.size() + 1);
  }

  @ParameterizedTest
  @ValueSource(ints = {400, -400})
  void whatAWrongClockWroteExpiresInItsTurn(int error) throws IOException {
    days(0, 0);
    audit(error * DAY);
    days(1, 30);
    assertThat(files()).startsWith(1L, 2L, 3L);
    days(31, 32);
    assertThat(files()).startsWith(4L);
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 2, 7, 10})
  void onASoundClockOldFilesExpire(int daysApart) throws IOException {
    for (int day = 0; day <= 70; day += daysApart) {
      audit(day * DAY);
    }
    assertThat(files()).hasSize(30 / daysApart + 1).endsWith(70L / daysApart + 1);
  }

  @Test
  void aFilesAgeIsThatOfItsAuditsAndNotOfItsCopy() throws IOException {
    days(0, 30);
    for (Segment each : Segment.in(dir)) {
      Files.setLastModifiedTime(each.file(), FileTime.from(Night.at(31 * DAY)));
    }
    audit(31 * DAY);
    assertThat(files()).startsWith(2L);
  }

  @Test
  void theSizeLimitHoldsWhateverTheClockSays() throws IOException {
    limits = new Settings.Retention(30, 1, null);
    TestNode busy = TestNode.gpus(1);
    for (int job = 0; job < 100; job++) {
      busy.job("u".repeat(1000), "", TestPlace.opens());
    }
    for (int audit = 0; audit < 24; audit++) {
      long minute = audit % 2 * 40 * DAY;
      new Night(dir, limits).checks(minute, minute, busy);
    }
    assertThat(Segment.in(dir).stream().mapToLong(each -> each.file().toFile().length()).sum())
        .isBetween(800L << 10, 1L << 20);
    assertThat(files()).doesNotContain(1L).endsWith(24L);
  }
}
