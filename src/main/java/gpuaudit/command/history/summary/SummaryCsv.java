package gpuaudit.command.history.summary;

import gpuaudit.output.Safe;
import gpuaudit.text.Words;
import java.math.BigDecimal;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The tables of a summary for a spreadsheet. Times are in UTC. */
public enum SummaryCsv {
  EXPOSED,
  USAGE;

  public String render(PeriodSummary period) {
    return switch (this) {
      case EXPOSED ->
          table(
              "user,job,host,gpu,gpu_id,from,to,how,by",
              period.exposed().stream().map(SummaryCsv::row));
      case USAGE ->
          table(
              "user,gpu_hours_given,given_never_opened,opened_never_given,opens_never_given",
              period.usage().stream().map(SummaryCsv::row));
    };
  }

  private static String table(String heads, Stream<String> rows) {
    return Stream.concat(Stream.of(heads), rows).collect(Collectors.joining("\r\n", "", "\r\n"));
  }

  private static String row(Exposure it) {
    String by = String.join(", ", it.by());
    return cells(
        it.user(),
        it.jobName(),
        it.host(),
        it.gpuLabel(),
        it.gpu(),
        it.from(),
        it.to(),
        it.how(),
        by);
  }

  private static String row(GpuHours it) {
    return cells(
        it.user(), it.given(), it.givenNeverOpened(), it.openedNeverGiven(), it.opensNeverGiven());
  }

  private static String cells(Object... values) {
    return Stream.of(values).map(SummaryCsv::cell).collect(Collectors.joining(","));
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
