package gpuaudit.command.history;

import gpuaudit.command.history.summary.PeriodSummary;
import gpuaudit.command.history.summary.SummaryCsv;
import gpuaudit.command.history.summary.SummaryFormats;
import gpuaudit.command.history.timeline.HistoryQuery;
import gpuaudit.command.options.AuditOptions;
import gpuaudit.command.options.OutputOptions;
import gpuaudit.command.options.Terminal;
import gpuaudit.host.Host;
import java.io.IOException;
import java.time.Instant;
import java.time.ZoneId;
import java.time.ZonedDateTime;
import java.time.temporal.ChronoUnit;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** What to ask the history, on one node or through {@code fleet}. */
public final class HistoryOptions {
  @Option(
      names = "--job",
      paramLabel = "ID",
      description = "Only this job, and whoever was on its GPUs.")
  private @Nullable String job;

  @Option(
      names = "--gpu",
      paramLabel = "GPU",
      description = "Only this GPU. " + AuditOptions.GPU_HELP)
  private @Nullable String gpu;

  @Option(
      names = "--since",
      paramLabel = "TIME",
      description = "Such as 8h, 22:00, yesterday or '2027-01-12 22:00'.")
  private @Nullable String since;

  @Option(
      names = "--until",
      paramLabel = "TIME",
      description = "The same for the end. A day is included.")
  private @Nullable String until;

  @Option(
      names = "--summary",
      description =
          "The period on one page: coverage, incidents, who was exposed, and usage. Exits by its"
              + " status.")
  private boolean summary;

  @Option(
      names = "--csv",
      paramLabel = "exposed|usage",
      description = "Print only that table of the summary, as CSV.")
  private @Nullable SummaryCsv csv;

  public boolean wantsSummary() {
    return summary || csv != null;
  }

  /** Returns the exit code. */
  public int emit(
      PeriodSummary period, OutputOptions output, ZoneId zone, boolean verbose, Terminal terminal) {
    SummaryFormats formats = new SummaryFormats(period, zone, verbose);
    if (csv == null) {
      return output.emit(formats, terminal);
    }
    int code = output.save(formats, terminal);
    period.problems().forEach(problem -> terminal.say("not read: " + problem));
    terminal.print(csv.render(period));
    return code;
  }

  public boolean isGiven() {
    return job != null || gpu != null || since != null || until != null || wantsSummary();
  }

  /** {@code fleet} has another use for --user, so each command names that option itself. */
  public HistoryQuery question(@Nullable String user, Host local) throws IOException {
    ZonedDateTime now = local.now().truncatedTo(ChronoUnit.SECONDS).atZone(local.zone());
    Instant from = since == null ? null : Moment.parse(since, now);
    Instant to = until == null ? null : Moment.parseEnd(until, now);
    if (from != null && to != null && from.isAfter(to)) {
      throw new IOException("--since " + since + " is later than --until " + until);
    }
    return new HistoryQuery(job, gpu, user, from, to);
  }
}
