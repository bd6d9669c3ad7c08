package gpuaudit.command.history.store;

import gpuaudit.model.report.Report;
import gpuaudit.model.settings.Settings;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * One record, before it is written as the changes from the last.
 *
 * @param facts all that the audit saw; none if the mark is of no audit
 */
public record HistoryEntry(Set<String> facts, List<String> events, Mark mark) {
  public static HistoryEntry ofAudit(
      Report report, Settings settings, List<Fact> events, Trigger trigger) {
    return new HistoryEntry(
        Facts.linesOf(report, settings),
        lines(events),
        new Mark(
            report.time().getEpochSecond(),
            report.evidence().coversJobs() ? Mark.Kind.WHOLE : Mark.Kind.BLIND,
            trigger));
  }

  public static HistoryEntry ofEvents(List<Fact> events, Mark mark) {
    return new HistoryEntry(Set.of(), lines(events), mark);
  }

  private static List<String> lines(List<Fact> events) {
    return events.stream().map(Fact::line).toList();
  }

  /** Whole, for keeping until the history can be written. */
  public String text() {
    StringBuilder text = new StringBuilder();
    facts.forEach(line -> text.append('+').append(line).append('\n'));
    return text + ending();
  }

  String ending() {
    return events.stream().map(line -> "!" + line + "\n").collect(Collectors.joining())
        + mark.line()
        + "\n";
  }

  /** Reads the texts of several, as far as they are whole. */
  public static List<HistoryEntry> parse(String texts) {
    List<HistoryEntry> entries = new ArrayList<>();
    SegmentParser.parse(
        Segment.header("") + "\n" + texts,
        step ->
            entries.add(
                new HistoryEntry(step.added().keySet(), lines(step.events()), step.mark())));
    return entries;
  }
}
