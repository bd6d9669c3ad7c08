package gpuaudit.command.watch;

import gpuaudit.host.Deadline;
import gpuaudit.model.report.Report;
import gpuaudit.output.Format;
import org.jspecify.annotations.Nullable;

/**
 * What {@code watch} last found, as requests see it. Nothing here names a user or a job.
 *
 * @param report null until the first audit has ended
 * @param configLoaded false if the last reload found a bad config
 * @param overdue when the next audit must have ended
 */
public record LastAudit(
    @Nullable Report report, long audits, boolean configLoaded, Deadline overdue) {
  /** Audits are being made, whatever they find. */
  boolean isHealthy() {
    return report != null && !overdue.passed();
  }

  String health() {
    return isHealthy()
        ? "ok\n"
        : report == null ? "the first audit has not ended yet\n" : "an audit is overdue\n";
  }

  String metrics() {
    return (report == null ? "" : Format.PROMETHEUS.render(report))
        + metric("audits_total", "counter", "Audits since watch started.", audits)
        + metric(
            "config_ok",
            "gauge",
            "0 if the last reload found a bad config, and the one before is still in use.",
            configLoaded ? 1 : 0);
  }

  private static String metric(String name, String type, String help, long value) {
    return "# HELP %1$s %2$s\n# TYPE %1$s %3$s\n%1$s %4$s\n"
        .formatted("gpu_audit_watch_" + name, help, type, value);
  }
}
