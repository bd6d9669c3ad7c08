package gpuaudit.lab;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.lab.ReportJson.JobResult;
import gpuaudit.lab.ReportJson.Report;
import gpuaudit.model.finding.Status;
import java.util.List;
import org.junit.jupiter.api.Test;

/** The unattended audit, under the real programs that run it and read it. */
class MonitoringIT {
  private static final String HEALTHY = "slurm_gpus 0 1; slurm_start; submit vision --gres=gpu:1";
  private static final String BREAK =
      "cancel_all; sed -i s/ConstrainDevices=yes/ConstrainDevices=no/ /etc/slurm/cgroup.conf;"
          + " slurm_restart; submit vision --gres=gpu:1";
  private static final String MEND =
      BREAK.replace("=yes/ConstrainDevices=no", "=no/ConstrainDevices=yes");

  /** Every Slurm command, and nvidia-smi, notes in /tmp/asked that it was run. */
  private static final String COUNT_QUESTIONS =
      """
      mkdir /usr/bin/real; touch /usr/bin/nvidia-smi; : >/tmp/asked
      for tool in scontrol squeue sinfo nvidia-smi; do
        mv /usr/bin/$tool /usr/bin/real
        cat >/usr/bin/$tool <<SCRIPT
      #!/bin/sh
      input=\\$(cat)
      echo "\\$input" | grep 'show job' | sed "s/^/$tool \\$* /" | grep . >>/tmp/asked || echo $tool "\\$*" >>/tmp/asked
      echo "\\$input" | /usr/bin/real/$tool "\\$@"
      SCRIPT
        chmod +x /usr/bin/$tool
      done
      """;

  @Test
  void nagiosFollowsANodeAsItIsBrokenAndMended() {
    try (Lab lab = Lab.withSlurm(Lab.Layout.V2, "nagios4", "nrpe", "nsca", "send_nsca", "sudo")) {
      lab.sh(HEALTHY + "; nagios_start");
      nagiosShows(lab, "0 GPU_AUDIT OK: The only job is isolated.");
      lab.sh(BREAK);
      nagiosShows(lab, "2 GPU_AUDIT CRITICAL: gpu-leak (slurm-constrain-devices-off): ");
      assertThat(lab.sh("nagios_status live")).contains("Job 2 (vision)");
      assertThat(lab.sh("nagios_status saved")).contains("1 leaking").doesNotContain("vision");
      assertThat(lab.run("run_as nagios grep -rs vision /run/gpu-audit").out()).isEmpty();
      lab.sh(
          """
          mkdir /etc/gpu-audit; echo 'report-group: nagios' >/etc/gpu-audit/config.yaml
          cron_run; nagios_check saved; await nagios_shows saved '2 .*Job 2 (vision)'
          rm /etc/gpu-audit/config.yaml /run/gpu-audit/last.json
          """);
      lab.sh(MEND);
      nagiosShows(lab, "0 GPU_AUDIT OK");

      lab.sh(
          """
          sed -i "s/\\"time\\": .*/\\"time\\": \\"$(date -u -d '16 minutes ago' +%FT%TZ)\\",/" /run/gpu-audit/last.json
          nagios_check saved; await nagios_shows saved '3 GPU_AUDIT UNKNOWN.*summary is stale'
          gpu-audit report /run/gpu-audit/last.json --output /run/gpu-audit/last.json
          nagios_check saved; await nagios_shows saved '3 GPU_AUDIT UNKNOWN.*is stale, .* s old'
          nagios_check nsca; await nagios_shows nsca '3 GPU_AUDIT UNKNOWN: no result'
          """);
      for (String more :
          List.of(
              "check --output /tmp/x.json",
              "check --config /etc/shadow",
              "check -v --from /etc/shadow",
              "check @/etc/shadow",
              "scan",
              "demo")) {
        assertThat(lab.run("run_as nagios sudo -n /usr/bin/gpu-audit " + more).err())
            .as(more)
            .contains("sudo: a password is required");
      }
    }
  }

  private static void nagiosShows(Lab lab, String expected) {
    lab.sh(
        """
        cron_run; nagios_check saved
        gpu-audit check -vv --passive nagios >>$NAGIOS/nagios.cmd || true
        { gpu-audit check -vv --passive nsca --service nsca || true; } | send_nsca -H 127.0.0.1
        nagios_check live
        """);
    for (String service : List.of("saved", "live", "gpu-audit", "nsca")) {
      assertThat(
              lab.sh(
                  "await nagios_shows %s '%s' || true; nagios_status %1$s"
                      .formatted(service, expected)))
          .as(service)
          .startsWith(expected)
          .contains("|jobs=1;;;0 verified=1;;;0");
    }
  }

  @OnV1AndV2
  void aSteadyNodeAsksNobodyAndOutlastsTheController(Lab.Layout layout) {
    try (Lab lab = Lab.withSlurm(layout)) {
      lab.sh(HEALTHY + "\n" + COUNT_QUESTIONS);
      String asked =
          ": >/tmp/asked; env -i /usr/bin/gpu-audit check >/dev/null; grep -v version /tmp/asked ||"
              + " true";
      assertThat(lab.sh(asked)).isEqualTo("scontrol -d show job 1");
      assertThat(lab.sh(asked + "; cat /tmp/asked")).isEmpty();
      assertThat(lab.sh("stat -c %a /run/gpu-audit/cache /run/gpu-audit/cache/answers-2"))
          .isEqualTo("700\n600");

      lab.sh("daemon_stop slurmctld");
      assertThat(lab.sh("LC_ALL=de_DE.UTF-8 LANG=tr_TR gpu-audit check"))
          .matches(
              "GPU_AUDIT OK: The only job is isolated\\. \\| jobs=1;.* time=\\d+\\.\\d{3}s;;;0"
                  + " inferred=0;;;0");
      lab.sh("slurmctld_start; daemon_stop slurmd; slurmd_start");
      assertThat(lab.sh(asked)).as("after a slurmd restart").isEqualTo("scontrol -d show job 1");

      // Requeued onto the other GPU, under the same id.
      lab.sh(
          """
          scontrol requeuehold 1; await sh -c 'squeue -h -j 1 -o %T | grep PENDING'; rm /tmp/truth.1
          submit speech --gres=gpu:1
          scontrol update JobId=1 StartTime=now; scontrol release 1; await test -e /tmp/truth.1
          """);
      assertThat(lab.openedBy("1")).containsExactly("/dev/nvidia1");
      assertThat(lab.sh(asked).lines())
          .containsExactlyInAnyOrder("scontrol -d show job 1", "scontrol -d show job 2");
      lab.sh("mig 0 3");
      assertThat(lab.sh(asked).lines()).as("after a MIG change").hasSize(2);
      lab.sh("echo 'slurm\\u00' >/run/gpu-audit/cache/answers-2");
      assertThat(lab.sh(asked).lines()).as("after damage to the cache").hasSize(2);
    }
  }

  @Test
  void findingsAreLoggedOnceAndRunsDoNotPileUp() {
    try (Lab lab = Lab.withSlurm(Lab.Layout.V1, "busybox", "promtool")) {
      lab.sh(HEALTHY + "; syslog_start; strip_policy $(job_cgroup 1)");
      Lab.Run check =
          lab.run(
              """
              gpu-audit check >/dev/null || true
              gpu-audit check --output /tmp/m.prom --output /tmp/last.json
              """);
      assertThat(check.exitCode()).isEqualTo(2);
      assertThat(check.out()).hasLineCount(1).hasSizeLessThan(512);
      assertThat(lab.run("gpu-audit check --from /tmp/last.json").out()).isEqualTo(check.out());
      assertThat(lab.run("run_as vision gpu-audit check --from /tmp/last.json").out())
          .startsWith("GPU_AUDIT CRITICAL: gpu-leak (policy-not-applied): ")
          .endsWith(check.out().substring(check.out().indexOf('|')));
      assertThat(lab.sh("promtool check metrics </tmp/m.prom; cat /tmp/m.prom"))
          .contains(
              "gpu_audit_status 2\n",
              "gpu_audit_jobs_verified 1\n",
              "{rule=\"gpu-leak\",cause=\"policy-not-applied\",severity=\"critical\"} 1\n");
      lab.sh("cancel_all; gpu-audit check; gpu-audit check; await grep -q cleared /tmp/syslog");
      assertThat(lab.sh("grep gpu-audit: /tmp/syslog").lines().toList())
          .satisfiesExactly(
              line ->
                  assertThat(line)
                      .contains(
                          "daemon.err gpu-audit: new rule=gpu-leak cause=policy-not-applied"
                              + " job=slurm:1 user=vision"),
              line ->
                  assertThat(line)
                      .contains(
                          "gpu-audit: cleared rule=gpu-leak cause=policy-not-applied job=slurm:1"));

      Lab.Run second =
          lab.run(
              """
              submit vision >/dev/null; kill -STOP $(</run/slurmctld.pid); cp /tmp/last.json /tmp/before
              gpu-audit check -t 60 >/dev/null & await pgrep scontrol
              gpu-audit check -t 3 --output /tmp/last.json
              """);
      assertThat(second.out()).startsWith("GPU_AUDIT UNKNOWN: unverified (already-running)");
      lab.sh("cmp /tmp/before /tmp/last.json");
    }
  }

  @Test
  void theAlertRulesPageOncePerCause() {
    try (Lab lab = Lab.start(Lab.Layout.V2, "promtool")) {
      assertThat(
              lab.sh(
                  """
                  cat >/tmp/test.yaml <<'YAML'
                  rule_files: [/opt/gpu-audit/packaging/prometheus-alerts.yaml]
                  tests:
                    - interval: 1m
                      input_series:
                        - {series: 'gpu_audit_findings_by_cause{instance="a",rule="gpu-leak",cause="no-policy",severity="critical"}', values: 3 3}
                        - {series: 'gpu_audit_findings_by_cause{instance="b",rule="gpu-leak",cause="no-policy",severity="critical"}', values: 1 1}
                      alert_rule_test:
                        - eval_time: 1m
                          alertname: GpuIsolationBroken
                          exp_alerts:
                            - exp_labels: {rule: gpu-leak, cause: no-policy, severity: page}
                              exp_annotations: {summary: gpu-leak (no-policy) on 2 nodes}
                  YAML
                  promtool test rules /tmp/test.yaml
                  """))
          .contains("SUCCESS");
    }
  }

  @Test
  void theHealthCheckDrainsOnlyWhenToldAndOnlyForALeak() {
    try (Lab lab = Lab.withSlurm(Lab.Layout.V2)) {
      String run = "env -i SLURMD_NODENAME=gpu01 /opt/gpu-audit/packaging/gpu-audit-health; ";
      String state = "sinfo -h -N -o '%T|%E'";
      lab.sh(HEALTHY + "; strip_policy $(job_cgroup 1)");
      assertThat(lab.sh(run.repeat(3) + state)).as("not told to drain").isEqualTo("mixed|none");

      lab.sh(
          """
          mkdir /etc/gpu-audit
          printf 'DRAIN_RULES="gpu-leak unverified"\\r\\nDRAIN_AFTER=2\\r\\n' >/etc/gpu-audit/health.conf
          """);
      assertThat(lab.sh(run + state)).as("after one scan").isEqualTo("mixed|none");
      assertThat(lab.sh(run + state)).isEqualTo("draining|gpu-audit: gpu-leak=1");
      assertThat(
              lab.sh(
                  """
                  cp /opt/gpu-audit/packaging/gpu-audit-health /usr/local/sbin
                  die() { echo "$2"; }
                  . /opt/gpu-audit/packaging/gpu-audit.nhc
                  check_gpu_audit || true
                  """))
          .isEqualTo("gpu-audit: gpu-leak=1");
      assertThat(lab.sh("cancel_all; " + run + state))
          .as("with nothing mended")
          .isEqualTo("drained|gpu-audit: gpu-leak=1");
      lab.sh("scontrol update NodeName=gpu01 State=RESUME");

      lab.sh("submit vision --gres=gpu:1");
      assertThat(lab.sh(run.repeat(2) + state)).as("healthy").isEqualTo("mixed|none");
      assertThat(
              lab.sh(
                  """
                  on_bus 0000:40:00.0 0x10de
                  %srm -r /sys/bus/pci/devices/0000:40:00.0
                  %s
                  """
                      .formatted(run.repeat(2), state)))
          .as("unverified")
          .isEqualTo("mixed|none");

      lab.sh(
          """
          scontrol update NodeName=gpu01 State=DRAIN Reason='bad fan'
          strip_policy $(job_cgroup 2)
          """);
      assertThat(lab.sh(run.repeat(2) + state)).isEqualTo("draining|bad fan");
      assertThat(lab.sh("cancel_all; " + run + state)).isEqualTo("drained|bad fan");
    }
  }

  @Test
  void theConfigWaivesExpectsAndMustBeRootsAlone() {
    try (Lab lab = Lab.start(Lab.Layout.V2)) {
      String config = "cat >/etc/gpu-audit/config.yaml <<'YAML'\n%s\nYAML";
      lab.sh(
          "mkdir /etc/gpu-audit; " + config.formatted("expect: [{hosts: 'gpu[01-04]', gpus: 0}]"));
      Expect.healthy(lab.scan());
      lab.sh("gpus 0 1; process_in /jobs/a vision; declare_job a /dev/nvidia0");
      Expect.findings(
          lab.scan(), Status.CRITICAL, "gpu-count gpus-differ", "gpu-leak no-policy declared:a");
      lab.keep("declared-v2-gpu-count");

      lab.sh(
          config.formatted(
              """
              waivers:
                - {rule: gpu-leak, user: vision, reason: a migration, expires: 2999-01-01}
                - {rule: gpu-leak, user: speech, reason: over, expires: 2001-01-01}
                - {rule: unverified, hosts: gpu01, reason: anything, expires: 2999-01-01}\
              """));
      Report waived = lab.scan();
      assertThat(Expect.only(waived, Status.OK, "gpu-leak no-policy declared:a").waiver().reason())
          .isEqualTo("a migration");
      assertThat(waived.jobs().get(0).verdict()).isEqualTo(JobResult.Verdict.LEAKING);
      assertThat(waived.notes())
          .satisfiesExactly(
              note -> assertThat(note).contains("config.yaml:3 expired"),
              note -> assertThat(note).contains("config.yaml:4 is unused"));
      Expect.only(
          lab.report("run_as vision gpu-audit scan --format json"),
          Status.UNKNOWN,
          "unverified not-root");

      lab.sh(config.formatted("severity: {gpu-leak: warning}"));
      Expect.only(lab.scan(), Status.WARNING, "gpu-leak no-policy declared:a");
      lab.sh("chmod 666 /etc/gpu-audit/config.yaml");
      assertThat(Expect.only(lab.scan(), Status.UNKNOWN, "unverified bad-config").message())
          .contains("/etc/gpu-audit/config.yaml", "others can write");
    }
  }

  @Test
  void aFullDiskLeavesTheLastReportWhole() {
    try (Lab lab = Lab.start(Lab.Layout.V2)) {
      lab.sh(
          """
          gpus 0
          mkdir /small
          mount -t tmpfs -o size=16k small /small
          gpu-audit scan --output /small/r.json
          cp /small/r.json /tmp
          cat /dev/zero >/small/filler || true
          """);
      Lab.Run run = lab.run("gpu-audit scan --output /small/r.json");
      assertThat(run.exitCode()).isEqualTo(3);
      assertThat(run.err()).contains("/small/r.json: No space left on device");
      assertThat(lab.sh("cmp /small/r.json /tmp/r.json; ls -A /small").lines())
          .containsExactlyInAnyOrder("filler", "r.json", ".r.json.summary");
    }
  }
}
