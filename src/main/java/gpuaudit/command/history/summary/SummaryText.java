package gpuaudit.command.history.summary;

import gpuaudit.output.Page;
import gpuaudit.output.Safe;
import gpuaudit.output.Style;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** A summary for a terminal. The plain history starts with some of its parts. */
public record SummaryText(Page page, SummaryTables tables, Style style, boolean verbose) {
  private static final int SHOWN = 20;

  static String render(PeriodSummary period, ZoneId zone, Style style, boolean verbose) {
    SummaryText text =
        new SummaryText(
            Page.headed(period.status(), period.summary(), style),
            new SummaryTables(zone),
            style,
            verbose);
    text.heading("Coverage");
    text.tables
        .coverage(period.coverage())
        .forEach((name, value) -> text.page.wrapped("  " + Page.pad(name, 12), value));
    period
        .problems()
        .forEach(problem -> text.page.wrapped("  " + Page.pad("Not read", 12), problem));
    text.incidents(period.incidents());
    text.exposed(period.exposed());
    text.table("Usage, in GPU-hours", text.tables.usage(period.usage(), text.most()));
    text.table("Exemptions and waivers", text.tables.exemptions(period.exemptions()));
    text.table("Drains and acceptance tests", text.tables.actions(period.actions(), text.most()));
    return text.page.toString();
  }

  private int most() {
    return verbose ? Integer.MAX_VALUE : SHOWN;
  }

  private void heading(String title) {
    page.blank().line(style.bold(title));
  }

  public void incidents(List<Incident> all) {
    if (!all.isEmpty()) {
      heading(
          "Incidents"
              + (all.size() > most()
                  ? " (the worst " + SHOWN + " of " + all.size() + "; -v shows all)"
                  : ""));
    }
    all.stream()
        .limit(most())
        .map(tables::incident)
        .forEach(
            it ->
                page.wrapped(
                        "  " + style.paint(it.status(), it.rank()) + " ",
                        it.rank().length() + 3,
                        it.title())
                    .wrapped("    ", it.when() + ": " + it.extent() + ".")
                    .wrapped("    ", it.message())
                    .fix("    " + style.bold("Fix:") + " ", 9, it.fix()));
  }

  public void exposed(List<Exposure> all) {
    table("Exposed", tables.exposed(all, most()));
  }

  /** Columns that don't fit beside the others go on a line below them. */
  private void table(String title, SummaryTables.Table table) {
    if (table.rows().isEmpty()) {
      return;
    }
    heading(title);
    List<List<String>> rows =
        Stream.concat(Stream.of(table.heads()), table.rows().stream())
            .map(row -> row.stream().map(Safe::text).toList())
            .toList();
    List<Integer> widths = new ArrayList<>();
    for (int column = 0, used = 0; column < table.heads().size(); column++) {
      int at = column;
      int width = 2 + rows.stream().mapToInt(row -> row.get(at).length()).max().orElse(0);
      if ((used += width) > Page.WIDTH) {
        break;
      }
      widths.add(width);
    }
    for (List<String> row : rows) {
      if (!widths.isEmpty()) {
        page.line(
            IntStream.range(0, widths.size())
                .mapToObj(column -> Page.pad(row.get(column), widths.get(column)))
                .collect(Collectors.joining("", "  ", "")));
      }
      if (widths.size() < row.size() && !row.equals(table.heads())) {
        page.wrapped("    ", 6, String.join(", ", row.subList(widths.size(), row.size())));
      }
    }
    if (!table.more().isEmpty()) {
      page.wrapped("  ", table.more());
    }
  }
}
