package gpuaudit.output;

import gpuaudit.model.finding.Finding;
import gpuaudit.model.finding.Status;
import gpuaudit.model.report.Report;
import gpuaudit.model.report.ReportSummary;
import gpuaudit.model.report.Upkeep;
import gpuaudit.text.Times;
import gpuaudit.text.Words;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;

/** A report as a Monitoring Plugins check prints it, and as the passive results that carry that. */
public final class PluginOutput {
  /** With the status and the perfdata, the first line stays under the 512 bytes of an old NSCA. */
  private static final int TEXT_LIMIT = 300;

  private static final int VERBOSE_TEXT_LIMIT = 800;

  /** Under the 4,096 bytes that a pipe takes in one piece, also with every line break escaped. */
  private static final int TOTAL_LIMIT = 3500;

  private PluginOutput() {}

  /** One line up to verbosity 1. Then every finding at 2, and its evidence at 3. */
  public static String render(Report report, int verbosity) {
    return render(report, "", verbosity);
  }

  /** {@code caveat} comes before the message, which may be cut. */
  public static String render(Report report, String caveat, int verbosity) {
    ReportSummary summary = ReportSummary.of(report);
    String text = report.summary();
    if (summary.standingCount() > 0) {
      Finding worst = report.worstFirst().get(0);
      text = worst.message() + (verbosity > 0 ? " Fix: " + worst.fix() : "");
    }
    return render(
        summary, caveat, text, verbosity < 2 ? List.of() : details(report, verbosity), verbosity);
  }

  /** For a reader who may not see {@code file}, the report that has the names. */
  public static String render(ReportSummary summary, String caveat, String file, int verbosity) {
    String text =
        Words.sentences(
            jobs(summary),
            summary.waived() == 0 ? "" : Words.count(summary.waived(), "finding") + " waived.",
            summary.status() == Status.OK ? "" : "For more, run: sudo gpu-audit report " + file);
    List<String> details =
        verbosity < 2 ? List.of() : summary.findings().stream().map(PluginOutput::line).toList();
    return render(summary, caveat, text, details, verbosity);
  }

  private static String render(
      ReportSummary summary, String caveat, String message, List<String> details, int verbosity) {
    String text = Words.sentences(caveat, message);
    if (summary.standingCount() > 0) {
      text = worstOf(summary) + ": " + text;
    } else if (summary.idleWaiver()) {
      text += " A waiver is expired or unused.";
    }
    StringBuilder output =
        new StringBuilder(
            firstLine(summary.status(), text, verbosity > 0 ? VERBOSE_TEXT_LIMIT : TEXT_LIMIT)
                + " | "
                + perfdata(summary)
                + "\n");
    for (String line : details) {
      String clean = Safe.cut(clean(line), VERBOSE_TEXT_LIMIT);
      if (output.length() + clean.length() > TOTAL_LIMIT) {
        return output + "(cut short, run gpu-audit scan for the rest)\n";
      }
      output.append(clean).append('\n');
    }
    return output.toString();
  }

  /** An OK reads as it does from the report. */
  private static String jobs(ReportSummary summary) {
    ReportSummary.Jobs jobs = summary.jobs();
    if (jobs.all() == 0) {
      return summary.status() != Status.OK
          ? ""
          : summary.gpus() == 0 ? "The node has no GPU to audit." : "No job was there to verify.";
    }
    if (summary.status() == Status.OK && jobs.isolated() == jobs.all()) {
      return jobs.all() == 1
          ? "The only job is isolated."
          : jobs.all() == 2
              ? "Both jobs are isolated."
              : "All " + jobs.all() + " jobs are isolated.";
    }
    return "%s checked: %s leaking, %s unverified."
        .formatted(Words.count(jobs.all(), "job"), jobs.leaking(), jobs.unverified());
  }

  /** For a check that has no report to show. */
  public static String unknown(String message) {
    return firstLine(Status.UNKNOWN, message, TEXT_LIMIT) + "\n";
  }

  /** For a node that is no longer CRITICAL, and was a moment ago. */
  public static String lingering(ReportSummary now, Upkeep.Critical last) {
    String standing = now.standingCount() == 0 ? "" : ": " + worstOf(now);
    String text =
        "%s (%s) was CRITICAL at %s, and the node is now %s%s. For more, run: sudo gpu-audit history --since 15m"
            .formatted(
                last.rule(), last.cause(), Times.inUtc(last.began()), now.status(), standing);
    return firstLine(Status.WARNING, text, TEXT_LIMIT) + " | " + perfdata(now) + "\n";
  }

  private static String worstOf(ReportSummary summary) {
    ReportSummary.Count worst = summary.standing().get(0);
    long more = summary.standingCount() - 1;
    return worst.rule() + " (" + worst.cause() + ")" + (more > 0 ? " +" + more + " more" : "");
  }

  /** A line for Nagios's external command file. */
  public static String asCommand(
      String host, String service, Status status, String output, Instant time) {
    String text = output.strip().replace("\n", "\\n");
    String result = String.join(";", host, service, String.valueOf(status.exitCode()), text);
    return "[" + time.getEpochSecond() + "] PROCESS_SERVICE_CHECK_RESULT;" + result + "\n";
  }

  /** The input of send_nsca, which takes real line breaks. */
  public static String asNsca(String host, String service, Status status, String output) {
    return host + "\t" + service + "\t" + status.exitCode() + "\t" + output;
  }

  private static String firstLine(Status status, String text, int limit) {
    return "GPU_AUDIT " + status + ": " + Safe.cut(clean(text), limit);
  }

  private static List<String> details(Report report, int verbosity) {
    List<String> lines = new ArrayList<>();
    for (FindingGroup group : FindingGroup.of(report)) {
      for (Finding finding : group.findings()) {
        lines.add(group.rank() + " " + FindingView.of(finding).title() + ": " + finding.message());
        lines.addAll(
            verbosity > 2 ? finding.evidence().stream().map(String::valueOf).toList() : List.of());
      }
      lines.add("Fix: " + group.first().fix());
    }
    report.notes().forEach(note -> lines.add(note.text()));
    return lines;
  }

  private static String line(ReportSummary.Count it) {
    return "%s %s (%s): %s"
        .formatted(it.severity().name(), it.rule(), it.cause(), Words.count(it.count(), "finding"));
  }

  private static String perfdata(ReportSummary report) {
    ReportSummary.Jobs jobs = report.jobs();
    return String.join(
        " ",
        "jobs=" + jobs.all() + ";;;0",
        "verified=" + jobs.verified() + ";;;0",
        "leaking=" + jobs.leaking() + ";;0;0",
        "unverified=" + jobs.unverified() + ";;;0",
        "findings=" + report.standingCount() + ";;;0",
        "waived=" + report.waived() + ";;;0",
        "gpus=" + report.gpus() + ";;;0",
        "mig=" + report.migInstances() + ";;;0",
        String.format(Locale.ROOT, "time=%.3fs;;;0", report.millis() / 1000.0),
        "inferred=" + jobs.inferred() + ";;;0");
  }

  /**
   * A bar starts perfdata and has no escape, a semicolon parts a command's fields, and the text
   * goes on into web pages and notification commands. So only plain ASCII is kept.
   */
  private static String clean(String text) {
    return text.replace(';', ',')
        .replace("`", "")
        .replace("\"", "")
        .replaceAll("[^ -~]|[|$<>&\\\\]", "_");
  }
}
