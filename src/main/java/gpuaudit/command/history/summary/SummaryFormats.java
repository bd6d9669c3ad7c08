package gpuaudit.command.history.summary;

import gpuaudit.audit.Reports;
import gpuaudit.model.finding.Status;
import gpuaudit.output.Format;
import gpuaudit.output.JsonReport;
import gpuaudit.output.Printable;
import gpuaudit.output.Style;
import gpuaudit.output.Templates;
import java.time.ZoneId;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** A summary in each of its formats, with the times of the reader's zone. */
public record SummaryFormats(PeriodSummary period, ZoneId zone, boolean verbose)
    implements Printable {
  /** A page that is meant for print has no more rows than this in one table. */
  private static final int ON_A_PAGE = 200;

  @Override
  public Status status() {
    return period.status();
  }

  @Override
  public String render(Format format, Style style) {
    return switch (format) {
      case JSON -> JsonReport.render(period);
      case HTML -> page();
      default -> SummaryText.render(period, zone, style, verbose);
    };
  }

  private String page() {
    SummaryTables tables = new SummaryTables(zone);
    Map<String, Object> page = parts(period.coverage(), period.incidents(), period.exposed(), zone);
    page.put("period", period);
    page.put("usage", tables.usage(period.usage(), ON_A_PAGE));
    page.put("exemptions", tables.exemptions(period.exemptions()));
    page.put("actions", tables.actions(period.actions(), ON_A_PAGE));
    page.put("version", Reports.version());
    return Templates.fill("summary.ftlh", page);
  }

  /** What period.ftlh shows, with which the history's page starts too. Each adds to it. */
  public static Map<String, Object> parts(
      Coverage coverage, List<Incident> incidents, List<Exposure> exposed, ZoneId zone) {
    SummaryTables tables = new SummaryTables(zone);
    Map<String, Object> page = new HashMap<>();
    page.put("coverage", tables.coverage(coverage));
    page.put("watched", coverage.share(coverage.watchedHours()));
    page.put("opensSeen", coverage.share(coverage.opensSeenHours()));
    page.put("incidents", incidents.stream().limit(ON_A_PAGE).map(tables::incident).toList());
    page.put("incidentCount", incidents.size());
    page.put("exposed", tables.exposed(exposed, ON_A_PAGE));
    return page;
  }
}
