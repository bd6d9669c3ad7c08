package gpuaudit.monitor;

import gpuaudit.evidence.Cause;
import gpuaudit.evidence.Problem;
import gpuaudit.findings.Report;
import gpuaudit.host.Deadline;
import gpuaudit.host.Host;
import gpuaudit.saved.SavedReports;
import gpuaudit.scan.Reports;
import gpuaudit.text.Errors;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;

/** A check that reads what cron saved, for a monitoring agent that has no root. */
public final class SavedCheck {
  /** A report from further in the future than this is from a wrong clock, and would never age. */
  private static final Duration CLOCK_SKEW = Duration.ofMinutes(1);

  private static final String FIX = "Check that the cron entry or timer that writes it runs.";

  private SavedCheck() {}

  /** The saved report, or one that says why it can't be relied on. */
  public static Report read(Host host, Path file, Duration maxAge, Deadline deadline) {
    try {
      Report report = deadline.call("reading " + file, () -> SavedReports.read(file));
      Duration age = Duration.between(Instant.parse(report.time()), host.now());
      if (age.compareTo(maxAge) <= 0 && age.negated().compareTo(CLOCK_SKEW) <= 0) {
        return report;
      }
      String when =
          age.isNegative()
              ? "dated in the future"
              : "stale, "
                  + age.toSeconds()
                  + " s old where "
                  + maxAge.toSeconds()
                  + " s are allowed";
      return Reports.ofFailure(
          host,
          Problem.onNode(
              Cause.STALE_REPORT,
              file + " is " + when + ". It said " + report.status() + " at " + report.time() + ".",
              FIX));
    } catch (IOException e) {
      return Reports.ofFailure(host, Problem.onNode(Cause.BAD_REPORT, Errors.reason(e) + ".", FIX));
    }
  }
}
