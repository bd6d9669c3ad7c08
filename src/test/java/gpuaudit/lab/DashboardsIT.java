package gpuaudit.lab;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.File;
import java.io.IOException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/**
 * The shipped files for Icinga, Prometheus and Grafana, in the real programs. Grafana is not run.
 */
class DashboardsIT {
  private static final String HEALTHY =
      "gpus 0 1; deny /jobs/a 195:1; declare_job a /dev/nvidia0; process_in /jobs/a vision; ";

  @Test
  void icingaFollowsANodeAsItIsBroken() {
    try (Lab lab = Lab.start(Lab.Layout.V2, "icinga2", "sudo")) {
      lab.sh(HEALTHY + "cron_run; icinga_start");
      for (String command : List.of("gpu-audit", "gpu-audit-live")) {
        lab.sh("icinga_shows '" + command + " OK GPU_AUDIT OK: The only job is isolated.*|jobs=1'");
      }
      lab.sh("strip_policy $CGROUPS/jobs/a; cron_run");
      for (String command : List.of("gpu-audit", "gpu-audit-live")) {
        lab.sh(
            "icinga_shows '"
                + command
                + " CRITICAL GPU_AUDIT CRITICAL: gpu-leak.*"
                + (command.endsWith("live") ? "Fix:'" : "For more, run'"));
      }
    }
  }

  @Test
  void everyQueryOfTheDashboardAnswersFromWhatWatchServes() throws IOException {
    Map<String, String> answers = new LinkedHashMap<>();
    try (Lab lab = Lab.start(Lab.Layout.V2, "prometheus", "promtool", "busybox")) {
      lab.sh(
          HEALTHY
              + """
              declare_job b /dev/nvidia1; process_in /jobs/b speech; watch_start
              echo '{global: {scrape_interval: 1s}, scrape_configs: [{job_name: n, static_configs: [{targets: ["127.0.0.1:9835"]}]}]}' >/tmp/p.yaml
              prometheus --config.file /tmp/p.yaml --storage.tsdb.path /tmp/data --web.listen-address 127.0.0.1:9090 </dev/null >/dev/null 2>&1 &
              watch_get metrics | promtool check metrics
              await sh -c 'promtool query instant http://127.0.0.1:9090 gpu_audit_status | grep "=> 2"'
              """);
      for (JsonNode panel :
          new ObjectMapper().readTree(new File("packaging/grafana-dashboard.json")).get("panels")) {
        for (JsonNode target : panel.get("targets")) {
          String answer =
              lab.sh(
                  "promtool query instant http://127.0.0.1:9090 '"
                      + target.get("expr").asText().replace("$instance", ".*")
                      + "'");
          answers.merge(
              panel.get("title").asText(), answer.replaceAll(" @\\S+", ""), String::concat);
        }
      }
    }
    assertThat(answers.values()).hasSize(10).allMatch(answer -> answer.contains("=>"));
    assertThat(answers)
        .containsEntry("Critical nodes", "{} => 1")
        .containsEntry("Proven nodes", "{} => 0")
        .containsEntry("Stale or silent nodes", "{} => 0")
        .containsEntry("Nodes by cause", "{cause=\"no-policy\"} => 1");
    assertThat(answers.get("Jobs by verdict"))
        .contains("{verdict=\"isolated\"} => 1", "{verdict=\"leaking\"} => 1");
  }

  @Test
  void aNodeThatStopsReportingRaisesAnAlert() {
    try (Lab lab = Lab.start(Lab.Layout.V2, "promtool")) {
      assertThat(
              lab.sh(
                  """
                  cat >/tmp/test.yaml <<'YAML'
                  rule_files: [/opt/gpu-audit/packaging/prometheus-alerts.yaml]
                  tests:
                    - interval: 1m
                      input_series:
                        - {series: 'gpu_audit_last_run_timestamp_seconds{instance="steady"}', values: 0+60x60}
                        - {series: 'gpu_audit_last_run_timestamp_seconds{instance="rebooted"}', values: 0+60x9 stale _x9 1200+60x40}
                        - {series: 'gpu_audit_last_run_timestamp_seconds{instance="gone"}', values: 0+60x30 stale}
                      alert_rule_test:
                        - {eval_time: 30m, alertname: GpuAuditNodeSilent, exp_alerts: []}
                        - eval_time: 50m
                          alertname: GpuAuditNodeSilent
                          exp_alerts:
                            - exp_labels: {severity: ticket}
                              exp_annotations: {summary: 1 nodes have stopped reporting gpu-audit's metrics}
                  YAML
                  promtool test rules /tmp/test.yaml
                  """))
          .contains("SUCCESS");
    }
  }
}
