package gpuaudit.command.check;

import gpuaudit.audit.Reports;
import gpuaudit.command.saved.SavedReports;
import gpuaudit.command.saved.SummaryFile;
import gpuaudit.host.Deadline;
import gpuaudit.host.Host;
import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.Problem;
import gpuaudit.model.finding.Status;
import gpuaudit.model.report.Report;
import gpuaudit.model.report.ReportSummary;
import gpuaudit.text.Errors;
import gpuaudit.text.Io;
import gpuaudit.text.Times;
import gpuaudit.text.Words;
import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * A check that reads what cron saved, for a monitoring agent that has no root.
 *
 * @param isMeant whether a report of this host answers the question
 * @param briefly only the plugin's line is wanted
 */
public record SavedCheck(
    Host host, Path file, Duration maxAge, Predicate<String> isMeant, boolean briefly) {
  /** A report from further in the future than this is from a wrong clock, and would never age. */
  private static final Duration CLOCK_SKEW = Duration.ofMinutes(1);

  /** A writer replaces the report first, and its summary a moment later. */
  private static final Duration BETWEEN_THE_FILES = Duration.ofSeconds(2);

  private static final String FIX = "Check that the cron entry or timer that writes it runs.";

  /**
   * What the check has to show.
   *
   * @param report null if the reader may see only the summary
   * @param caveat a sentence if it is of another host or of part of the node; otherwise empty
   */
  public record Result(ReportSummary summary, @Nullable Report report, String caveat) {
    public static Result of(Report report) {
      return new Result(ReportSummary.of(report), report, "");
    }

    static Result failure(Host host, Cause cause, String message, String fix) {
      return of(Reports.ofFailure(host, Problem.onNode(cause, message, fix)));
    }
  }

  /** What was saved, or a report that says why that can't be relied on. */
  public Result read(Deadline deadline) {
    try {
      return deadline
          .call("reading " + file, () -> load(deadline))
          .map(this::vetted)
          .orElseGet(
              () ->
                  Result.failure(
                      host,
                      Cause.STALE_REPORT,
                      file + " can't be read, and its summary is stale: it is of another report.",
                      FIX));
    } catch (IOException e) {
      return Result.failure(host, Cause.BAD_REPORT, Errors.reason(e) + ".", FIX);
    }
  }

  private Optional<Result> load(Deadline deadline) throws IOException {
    Optional<Result> plain = briefly ? plainOk() : Optional.empty();
    if (plain.isPresent()) {
      return plain;
    }
    try {
      return Optional.of(Result.of(SavedReports.read(file)));
    } catch (IOException e) {
      if (!(e.getCause() instanceof AccessDeniedException)) {
        throw e;
      }
      try {
        return summary(deadline).map(summary -> new Result(summary, null, ""));
      } catch (IOException also) {
        throw new IOException(Errors.reason(e) + ", and " + Errors.reason(also), also);
      }
    }
  }

  /** An OK with no finding names nobody, and the summary is far quicker to read than the report. */
  private Optional<Result> plainOk() {
    return Io.ifPossible(() -> SummaryFile.read(file))
        .filter(it -> it.status() == Status.OK && it.findings().isEmpty() && it.waived() == 0)
        .map(summary -> new Result(summary, null, ""));
  }

  private Optional<ReportSummary> summary(Deadline deadline) throws IOException {
    Deadline patience =
        deadline.atMost(BETWEEN_THE_FILES).atMost(Duration.ofMillis(deadline.millisLeft() / 2));
    Optional<ReportSummary> summary = SummaryFile.read(file);
    while (summary.isEmpty() && patience.pause(50)) {
      summary = SummaryFile.read(file);
    }
    return summary;
  }

  /** A finding is a finding wherever it was seen, but only the node's own audit makes it OK. */
  private Result vetted(Result saved) {
    ReportSummary summary = saved.summary();
    boolean meant = isMeant.test(summary.host());
    String caveat =
        Words.sentences(
            meant ? "" : "The report is of another host, " + summary.host() + ".",
            summary.scope().isNode()
                ? ""
                : "The report covers only " + summary.scope().inWords() + ", not the node.");
    Optional<Problem> problem = staleness(summary);
    if (problem.isEmpty() && !caveat.isEmpty() && summary.status() == Status.OK) {
      String fix =
          meant
              ? "Save it with `gpu-audit check --output`, and other audits elsewhere."
              : "Give each node a file of its own, or check that one with -H "
                  + summary.host()
                  + ".";
      problem = Optional.of(Problem.onNode(Cause.BAD_REPORT, file + ": " + caveat, fix));
    }
    return problem
        .map(
            why ->
                Result.of(
                    meant
                        ? Reports.ofSilentNode(summary.host(), Reports.time(host), why)
                        : Reports.ofFailure(host, why)))
        .orElse(new Result(summary, saved.report(), caveat));
  }

  private Optional<Problem> staleness(ReportSummary saved) {
    Duration age = Duration.between(saved.time(), host.now());
    if (age.compareTo(maxAge) <= 0 && age.negated().compareTo(CLOCK_SKEW) <= 0) {
      return Optional.empty();
    }
    String when =
        age.isNegative()
            ? "dated in the future"
            : "stale, " + age.toSeconds() + " s old where " + maxAge.toSeconds() + " s are allowed";
    String said = "It said " + saved.status() + " at " + Times.inUtc(saved.time()) + ".";
    return Optional.of(Problem.onNode(Cause.STALE_REPORT, file + " is " + when + ". " + said, FIX));
  }
}
