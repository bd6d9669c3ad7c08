package gpuaudit.command.watch;

import gpuaudit.host.Deadline;
import gpuaudit.model.report.Report;
import gpuaudit.output.Format;
import gpuaudit.output.Metrics;
import org.jspecify.annotations.Nullable;

/**
 * What {@code watch} last found, as requests see it. Nothing here names a user or a job.
 *
 * @param report null until the first audit has ended
 * @param configLoaded false if the last reload found a bad config
 * @param overdue when the next audit must have ended
 */
record LastAudit(
    @Nullable Report report,
    long audits,
    boolean configLoaded,
    boolean opensSeen,
    OpenRecord opens,
    Deadline overdue) {
  /** Audits are being made, whatever they find. */
  boolean isHealthy() {
    return report != null && !overdue.passed();
  }

  String health() {
    return isHealthy()
        ? "ok\n"
        : report == null ? "the first audit has not ended yet\n" : "an audit is overdue\n";
  }

  LastAudit withConfig(boolean loaded) {
    return new LastAudit(report, audits, loaded, opensSeen, opens, overdue);
  }

  String metrics() {
    Metrics own =
        new Metrics()
            .counter("watch_audits_total", "Audits since watch started.", audits)
            .gauge(
                "watch_config_ok",
                "0 if the last reload found a bad config, and the one before is still in use.",
                configLoaded ? 1 : 0)
            .gauge(
                "watch_opens_seen",
                "1 while every attempt to open a GPU is seen as it happens.",
                opensSeen ? 1 : 0);
    opens.addTo(own);
    return (report == null ? "" : Format.PROMETHEUS.render(report)) + own;
  }
}
