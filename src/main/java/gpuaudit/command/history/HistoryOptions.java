package gpuaudit.command.history;

import gpuaudit.command.options.AuditOptions;
import gpuaudit.host.Host;
import java.io.IOException;
import java.time.Instant;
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

  @Option(names = "--until", paramLabel = "TIME", description = "The same for the end.")
  private @Nullable String until;

  public boolean isGiven() {
    return job != null || gpu != null || since != null || until != null;
  }

  /** {@code fleet} has another use for --user, so each command names that option itself. */
  public HistoryQuery question(@Nullable String user, Host local) throws IOException {
    ZonedDateTime now = local.now().truncatedTo(ChronoUnit.SECONDS).atZone(local.zone());
    Instant from = since == null ? null : Moment.parse(since, now);
    Instant to = until == null ? null : Moment.parse(until, now);
    if (from != null && to != null && from.isAfter(to)) {
      throw new IOException("--since " + since + " is later than --until " + until);
    }
    return new HistoryQuery(job, gpu, user, from, to);
  }
}
