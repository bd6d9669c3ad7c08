package gpuaudit.render;

import gpuaudit.evidence.Inventory;
import gpuaudit.evidence.Note;
import gpuaudit.findings.Finding;
import gpuaudit.findings.JobResult;
import gpuaudit.findings.Report;
import gpuaudit.findings.Status;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;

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
    List<Finding> standing =
        report.worstFirst().stream().filter(finding -> finding.status() != Status.OK).toList();
    String text = report.summary();
    if (!standing.isEmpty()) {
      Finding worst = standing.get(0);
      String more = standing.size() > 1 ? " +" + (standing.size() - 1) + " more" : "";
      text =
          worst.rule()
              + " ("
              + worst.cause()
              + ")"
              + more
              + ": "
              + worst.message()
              + (verbosity > 0 ? " Fix: " + worst.fix() : "");
    } else if (report.notes().stream().anyMatch(note -> note.kind() == Note.Kind.IDLE_WAIVER)) {
      text += " A waiver is expired or unused.";
    }
    StringBuilder output =
        new StringBuilder(
            firstLine(report.status(), text, verbosity > 0 ? VERBOSE_TEXT_LIMIT : TEXT_LIMIT)
                + " | "
                + perfdata(report)
                + "\n");
    for (String line : verbosity < 2 ? List.<String>of() : details(report, verbosity)) {
      String clean = Safe.cut(clean(line), VERBOSE_TEXT_LIMIT);
      if (output.length() + clean.length() > TOTAL_LIMIT) {
        return output + "(cut short, run gpu-audit scan for the rest)\n";
      }
      output.append(clean).append('\n');
    }
    return output.toString();
  }

  /** For a check that has no report to show. */
  public static String unknown(String message) {
    return firstLine(Status.UNKNOWN, message, TEXT_LIMIT) + "\n";
  }

  /** A line for Nagios's external command file. */
  public static String asCommand(
      String host, String service, Status status, String output, Instant time) {
    return "["
        + time.getEpochSecond()
        + "] PROCESS_SERVICE_CHECK_RESULT;"
        + host
        + ";"
        + service
        + ";"
        + status.exitCode()
        + ";"
        + output.strip().replace("\n", "\\n")
        + "\n";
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
        lines.add(
            group.rank()
                + " "
                + finding.rule()
                + " ("
                + finding.cause()
                + "): "
                + finding.message());
        lines.addAll(verbosity > 2 ? finding.evidence() : List.of());
      }
      lines.add("Fix: " + group.first().fix());
    }
    report.notes().forEach(note -> lines.add(note.text()));
    return lines;
  }

  /** Without String.format, which takes longer to set up than all of this. */
  private static String perfdata(Report report) {
    Inventory inventory = report.evidence().inventory();
    long open = report.findings().stream().filter(finding -> finding.status() != Status.OK).count();
    long waived = report.findings().stream().filter(finding -> finding.waiver() != null).count();
    String thousandths = String.valueOf(1000 + Math.abs(report.millis() % 1000)).substring(1);
    return String.join(
        " ",
        "jobs=" + report.jobs().size() + ";;;0",
        "verified=" + report.verified() + ";;;0",
        "leaking=" + report.count(JobResult.Verdict.LEAKING) + ";;0;0",
        "unverified=" + report.count(JobResult.Verdict.UNVERIFIED) + ";;;0",
        "findings=" + open + ";;;0",
        "waived=" + waived + ";;;0",
        "gpus=" + inventory.cardCount() + ";;;0",
        "mig=" + inventory.migCount() + ";;;0",
        "time=" + report.millis() / 1000 + "." + thousandths + "s;;;0",
        "inferred=" + report.inferred() + ";;;0");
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
