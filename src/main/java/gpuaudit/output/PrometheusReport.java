package gpuaudit.output;

import gpuaudit.model.finding.Rule;
import gpuaudit.model.report.JobResult;
import gpuaudit.model.report.ReportSummary;
import gpuaudit.model.report.Upkeep;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/** Metrics for node_exporter's textfile collector. No label holds a job, a user or a pid. */
public final class PrometheusReport {

  private PrometheusReport() {}

  public static String render(ReportSummary report) {
    Map<String, Long> byRule = new LinkedHashMap<>();
    for (Rule rule : Rule.values()) {
      byRule.put(Metrics.label("rule", rule), 0L);
    }
    Map<String, Long> byCause = new TreeMap<>();
    for (ReportSummary.Count each : report.findings()) {
      byRule.merge(Metrics.label("rule", each.rule()), each.count(), Long::sum);
      byCause.put(
          String.join(
              ",",
              Metrics.label("rule", each.rule()),
              Metrics.label("cause", each.cause()),
              Metrics.label("severity", each.severity())),
          each.count());
    }
    ReportSummary.Jobs jobs = report.jobs();
    Map<String, Long> byVerdict = new LinkedHashMap<>();
    byVerdict.put(Metrics.label("verdict", JobResult.Verdict.ISOLATED), jobs.isolated());
    byVerdict.put(Metrics.label("verdict", JobResult.Verdict.LEAKING), jobs.leaking());
    byVerdict.put(Metrics.label("verdict", JobResult.Verdict.UNVERIFIED), jobs.unverified());
    Metrics metrics =
        new Metrics()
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
            .gauge(
                "proven",
                "1 once a job of the running node daemon has been seen to be denied a GPU.",
                report.proven() ? 1 : 0)
            .gauge(
                "jobs_inferred",
                "Jobs whose verdict rests on an inferred GPU map.",
                jobs.inferred())
            .gauge("gpus", "GPUs that the driver shows.", report.gpus())
            .gauge("mig_instances", "MIG instances that the driver shows.", report.migInstances())
            .gauge("duration_seconds", "How long the audit took.", report.millis() / 1000.0)
            .gauge(
                "last_run_timestamp_seconds",
                "When the audit ended.",
                report.time().getEpochSecond())
            .gauges(
                "info",
                "The release that ran the audit.",
                Map.of(Metrics.label("version", report.version()), 1));
    Optional.ofNullable(report.upkeep()).ifPresent(upkeep -> add(upkeep, metrics));
    return metrics.toString();
  }

  private static void add(Upkeep upkeep, Metrics metrics) {
    metrics.gauge(
        "history_ok",
        "0 while audits can't be written to the history.",
        upkeep.historyOk() ? 1 : 0);
    Upkeep.Critical last = upkeep.lastCritical();
    if (last != null) {
      metrics.gauges(
          "last_critical_timestamp_seconds",
          "When the latest critical finding began, whether or not it stands.",
          Map.of(
              Metrics.label("rule", last.rule()) + "," + Metrics.label("cause", last.cause()),
              last.began().getEpochSecond()));
    }
  }
}
