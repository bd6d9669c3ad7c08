package gpuaudit.command.doctor;

import gpuaudit.audit.Reports;
import gpuaudit.audit.config.ConfigFile;
import gpuaudit.host.Host;
import gpuaudit.model.finding.Status;
import gpuaudit.model.report.Report;
import gpuaudit.output.Page;
import gpuaudit.output.Safe;
import gpuaudit.output.Style;
import gpuaudit.text.Words;
import java.time.Instant;
import java.util.List;

/**
 * What {@code doctor} found on one node.
 *
 * @param config a digest of config.yaml and health.conf, by which nodes are compared
 * @param vouching the lines of a config that would vouch for the presumed services
 */
public record Checkup(
    int schema,
    String version,
    String host,
    Instant time,
    Status status,
    String summary,
    String config,
    List<Checkup.Check> checks,
    List<String> vouching) {

  /** One question and its answer. {@code next} is empty if there is nothing to do. */
  public record Check(String name, Status status, String message, String next) {
    static Check ok(String name, String message) {
      return new Check(name, Status.OK, message, "");
    }

    /** What is optional, and not set up. */
    static Check optional(String name, String message, String next) {
      return new Check(name, Status.OK, message, next);
    }

    static Check warning(String name, String message, String next) {
      return new Check(name, Status.WARNING, message, next);
    }

    /** {@code where} stands before the message. */
    public void write(Page page, Style style, String where) {
      String label =
          style.paint(status, status.name())
              + " ".repeat(9 - status.name().length())
              + Page.pad(Safe.text(name), 10);
      page.fix(label, 19, Words.sentences(where, message, next));
    }
  }

  static Checkup of(Host host, String config, List<Check> checks, List<String> vouching) {
    Status status = Status.worst(checks, Check::status);
    List<String> failing =
        checks.stream().filter(check -> check.status() != Status.OK).map(Check::name).toList();
    return new Checkup(
        Report.SCHEMA,
        Reports.version(),
        host.auditor().hostName(),
        Reports.time(host),
        status,
        failing.isEmpty()
            ? "gpu-audit is set up and working."
            : "gpu-audit's set-up needs attention: " + Words.list(failing) + ".",
        config,
        checks,
        vouching);
  }

  String text(Style style) {
    Page page =
        Page.headed(status, summary, style).wrapped("", host + ": gpu-audit " + version).blank();
    checks.forEach(check -> check.write(page, style, ""));
    if (!vouching.isEmpty()) {
      page.blank()
          .line("To vouch for those services, add this to " + ConfigFile.DEFAULT + ":")
          .blank();
      vouching.forEach(line -> page.line(Safe.text(line)));
    }
    return page.toString();
  }
}
