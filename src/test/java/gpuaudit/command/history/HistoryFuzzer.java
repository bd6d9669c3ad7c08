package gpuaudit.command.history;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.command.history.store.Segment;
import gpuaudit.command.history.summary.PeriodSummary;
import gpuaudit.command.history.summary.SummaryCsv;
import gpuaudit.command.history.timeline.HistoryQuery;
import gpuaudit.model.settings.Settings;
import gpuaudit.output.JsonReport;
import gpuaudit.output.Style;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.ZoneOffset;

/** Any file in the history is read and shown, or named as damaged. */
public final class HistoryFuzzer {
  private HistoryFuzzer() {}

  public static void fuzzerTestOneInput(byte[] bytes) throws IOException {
    Path dir = Files.createDirectories(Path.of("history"));
    Files.write(Segment.numbered(dir, 1).file(), bytes);
    HistoryReport answer =
        new Night(dir, Settings.Retention.DEFAULT)
            .ask(new HistoryQuery(bytes.length % 2 == 0 ? null : "1", null, null, null, null), 0);
    assertThat(
            JsonReport.parseRecord(
                JsonReport.render(answer).getBytes(StandardCharsets.UTF_8), HistoryReport.class))
        .isEqualTo(answer);
    assertThat(HistoryText.render(answer, ZoneOffset.UTC, Style.PLAIN, true))
        .doesNotContainPattern("[\\p{Cntrl}&&[^\n]]");
    PeriodSummary period = PeriodSummary.of(answer.hosts().get(0), answer.problems());
    assertThat(SummaryCsv.EXPOSED.render(period).lines())
        .hasSize(period.exposed().size() + 1)
        .noneMatch(row -> row.startsWith("="));
    if (bytes.length % 16 == 0) {
      assertThat(HistoryPage.render(answer, ZoneOffset.UTC)).contains("</html>");
    }
  }
}
