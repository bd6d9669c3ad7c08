package gpuaudit.output;

import gpuaudit.command.fleet.merge.FleetReport;
import gpuaudit.command.fleet.merge.Gap;
import gpuaudit.command.lint.LintReport;
import gpuaudit.model.finding.Rule;
import gpuaudit.model.finding.Status;
import gpuaudit.model.report.JobResult;
import gpuaudit.model.report.Report;
import gpuaudit.model.report.ReportSummary;
import java.time.Instant;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** Metrics for node_exporter's textfile collector. No label holds a job, a user or a pid. */
public final class PrometheusReport {
  private final StringBuilder text = new StringBuilder();

  private PrometheusReport() {}

  static String render(Report report) {
    return render(ReportSummary.of(report));
  }

  public static String render(ReportSummary report) {
    Map<String, Long> byRule = new LinkedHashMap<>();
    for (Rule rule : Rule.values()) {
      byRule.put(label("rule", rule), 0L);
    }
    Map<String, Long> byCause = new TreeMap<>();
    for (ReportSummary.Count each : report.findings()) {
      byRule.merge(label("rule", each.rule()), each.count(), Long::sum);
      byCause.put(
          String.join(
              ",",
              label("rule", each.rule()),
              label("cause", each.cause()),
              label("severity", each.severity())),
          each.count());
    }
    ReportSummary.Jobs jobs = report.jobs();
    Map<String, Long> byVerdict = new LinkedHashMap<>();
    byVerdict.put(label("verdict", JobResult.Verdict.ISOLATED), jobs.isolated());
    byVerdict.put(label("verdict", JobResult.Verdict.LEAKING), jobs.leaking());
    byVerdict.put(label("verdict", JobResult.Verdict.UNVERIFIED), jobs.unverified());
    return new PrometheusReport()
        .gauge("status", "0 OK, 1 WARNING, 2 CRITICAL, 3 UNKNOWN.", report.status().exitCode())
        .gauges("findings", "Findings that are not waived, by rule.", byRule)
        .gauges(
            "findings_by_cause",
            "Findings that are not waived, by rule, cause and severity.",
            byCause)
        .gauge("findings_waived", "Findings that a waiver covers.", report.waived())
        .gauges("jobs", "Running and suspended jobs, by verdict.", byVerdict)
        .gauge(
            "jobs_verified",
            "Jobs found either isolated or leaking. OK with 0 means an idle node.",
            jobs.verified())
        .gauge("jobs_inferred", "Jobs whose verdict rests on an inferred GPU map.", jobs.inferred())
        .gauge("gpus", "GPUs that the driver shows.", report.gpus())
        .gauge("mig_instances", "MIG instances that the driver shows.", report.migInstances())
        .gauge("duration_seconds", "How long the audit took.", report.millis() / 1000.0)
        .gauge(
            "last_run_timestamp_seconds",
            "When the audit ended.",
            Instant.parse(report.time()).getEpochSecond())
        .gauges(
            "info",
            "The release that ran the audit.",
            Map.of(label("version", report.version()), 1))
        .text
        .toString();
  }

  public static String render(FleetReport fleet) {
    Map<String, Long> byStatus = new LinkedHashMap<>();
    for (Status status : Status.values()) {
      byStatus.put(
          label("status", status),
          fleet.nodes().stream().filter(node -> node.status() == status).count());
    }
    Map<String, Integer> byCause = new LinkedHashMap<>();
    fleet
        .causes()
        .forEach(
            cause ->
                byCause.put(
                    String.join(
                        ",",
                        label("rule", cause.rule()),
                        label("cause", cause.cause()),
                        label("status", cause.status())),
                    cause.count()));
    Map<String, Integer> byGap = new LinkedHashMap<>();
    for (Gap gap : Gap.values()) {
      byGap.put(label("gap", gap), fleet.byGap().getOrDefault(gap, List.of()).size());
    }
    return new PrometheusReport()
        .gauges("fleet_nodes", "Nodes, by status.", byStatus)
        .gauges("fleet_nodes_not_proven", "Nodes that are idle, unproven or stale.", byGap)
        .gauges("fleet_nodes_by_cause", "Nodes that have a finding, by rule and cause.", byCause)
        .text
        .toString();
  }

  public static String render(LintReport lint) {
    Map<String, Integer> byCause = new TreeMap<>();
    lint.findings()
        .forEach(
            item ->
                byCause.merge(
                    label("rule", item.rule()) + "," + label("cause", item.cause()),
                    1,
                    Integer::sum));
    return new PrometheusReport()
        .gauge("lint_status", "0 OK, 1 WARNING, 3 UNKNOWN.", lint.status().exitCode())
        .gauge("lint_nodes", "Nodes with GPUs in the configuration.", lint.nodes())
        .gauges("lint_findings", "Findings, by rule and cause.", byCause)
        .text
        .toString();
  }

  private PrometheusReport gauge(String name, String help, Number value) {
    return gauges(name, help, Map.of("", value));
  }

  private PrometheusReport gauges(String name, String help, Map<String, ? extends Number> samples) {
    String metric = "gpu_audit_" + name;
    text.append("# HELP " + metric + " " + help + "\n# TYPE " + metric + " gauge\n");
    samples.forEach(
        (labels, value) ->
            text.append(
                metric + (labels.isEmpty() ? "" : "{" + labels + "}") + " " + value + "\n"));
    return this;
  }

  private static String label(String name, Object value) {
    return name
        + "=\""
        + Safe.text(value.toString()).replace("\\", "\\\\").replace("\"", "\\\"")
        + "\"";
  }
}
