package gpuaudit.command.history.summary;

import gpuaudit.output.Safe;
import gpuaudit.text.Words;
import java.math.BigDecimal;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The tables of a summary for a spreadsheet. Times are in UTC. */
public enum SummaryCsv {
  EXPOSED,
  USAGE;

  public String render(PeriodSummary period) {
    Stream<List<Object>> rows =
        this == EXPOSED
            ? Stream.concat(
                Stream.of(
                    List.<Object>of(
                        "user", "job", "host", "gpu", "gpu_id", "from", "to", "how", "by")),
                period.exposed().stream()
                    .map(
                        it ->
                            List.of(
                                it.user(),
                                it.jobName(),
                                it.host(),
                                it.gpuLabel(),
                                it.gpu(),
                                it.from(),
                                it.to(),
                                it.how(),
                                String.join(" ", it.by()))))
            : Stream.concat(
                Stream.of(
                    List.<Object>of(
                        "user",
                        "gpu_hours_given",
                        "given_never_opened",
                        "opened_never_given",
                        "opens_never_given")),
                period.usage().stream()
                    .map(
                        it ->
                            List.of(
                                it.user(),
                                it.given(),
                                it.givenNeverOpened(),
                                it.openedNeverGiven(),
                                it.opensNeverGiven())));
    return rows.map(
            row -> row.stream().map(SummaryCsv::cell).collect(Collectors.joining(",", "", "\r\n")))
        .collect(Collectors.joining());
  }

  /**
   * A spreadsheet runs a cell that starts like a formula, also in quotes, but not after an
   * apostrophe.
   */
  private static String cell(Object value) {
    if (value instanceof Number) {
      return new BigDecimal(value.toString()).stripTrailingZeros().toPlainString();
    }
    String text = Safe.text(value.toString()).replaceFirst("^\\h*[-=+@＝＋－＠]", "'$0");
    return text.matches("[\\w.:/-]*") ? text : '"' + text.replace("\"", "\"\"") + '"';
  }

  @Override
  public String toString() {
    return Words.kebab(this);
  }
}
