package gpuaudit.lab;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The resident audit. */
class WatchIT {
  @Test
  void itAuditsAJobAsItStartsAndTellsEveryone() {
    try (Lab lab = Lab.withSlurm(Lab.Layout.V2, "busybox")) {
      lab.sh(
          """
          slurm_gpus 0 1
          sed -i /ConstrainDevices/d /etc/slurm/cgroup.conf
          slurm_start
          syslog_start
          watch_start --interval 1h --output /tmp/last.json
          """);

      lab.sh(
          """
          fill 1 --gres=gpu:1 --job-name=private
          await watch_shows status 2
          await grep -q 'new rule=gpu-leak' /tmp/syslog
          """);
      assertThat(lab.run("run_as daemon gpu-audit check --from /tmp/last.json").out())
          .startsWith("GPU_AUDIT CRITICAL: gpu-leak (slurm-constrain-devices-off)");
      assertThat(lab.sh("watch_get metrics; watch_get healthz"))
          .contains("cause=\"slurm-constrain-devices-off\"")
          .doesNotContain("vision", "private", "slurm:1");
      assertThat(lab.run("watch_get last.json").err()).contains("404");

      lab.sh("cancel_all; await grep -q 'cleared rule=gpu-leak' /tmp/syslog; daemon_stop watch");
      assertThat(lab.sh("gpu-audit history --job 1")).contains("leaking in");
      assertThat(lab.sh("cat /tmp/watch.log"))
          .containsSubsequence("WARNING", "CRITICAL: Job 1 (vision)", "WARNING");
    }
  }

  @Test
  void aBadConfigIsNotLoadedAndARequestStartsNoAudit() {
    try (Lab lab = Lab.start(Lab.Layout.V2, "busybox")) {
      lab.sh(
          """
          gpus 0 1
          declare_job a /dev/nvidia0
          process_in /jobs/a vision
          mkdir /etc/gpu-audit
          watch_start --interval 1h
          """);
      String reload =
          "echo '%s' >/etc/gpu-audit/config.yaml; kill -HUP $(</run/watch.pid); await watch_shows ";

      lab.sh(reload.formatted("severity: {gpu-leak: warning}") + "status 1");
      lab.sh(reload.formatted("severty: {}") + "watch_config_ok 0");
      // Each script is a new process in the node's top cgroup, which is no new job.
      String audits = lab.sh("sleep 2; watch_metric watch_audits_total");
      assertThat(
              lab.sh(
                  """
                  for _ in {1..30}; do watch_get metrics >/dev/null; done
                  sleep 1
                  watch_metric watch_audits_total
                  """))
          .isEqualTo(audits);

      lab.sh(
          """
          declare_job b /dev/nvidia1
          process_in /jobs/b speech
          await watch_shows jobs_verified 2
          """);
      assertThat(lab.sh("watch_metric status; cat /tmp/watch.log"))
          .startsWith("1\n")
          .contains("the old one stays in use", "did you mean");

      assertThat(
              lab.sh(
                  """
                  daemon_stop watch
                  rm /etc/gpu-audit/config.yaml
                  gpu-audit watch >/tmp/quiet 2>&1 & await grep CRITICAL /tmp/quiet
                  ss -Hltun
                  """))
          .as("without --listen")
          .isEmpty();
    }
  }

  @Tag("slow")
  @Test
  void theShippedUnitSeesWhatAScanSees() {
    try (Lab lab = Lab.onSid(Lab.Layout.V2)) {
      lab.sh(
          """
          . /lab/systemd.sh; systemd_start; gpus 0 1 2; holdable /dev/nvidia2 7; rm /dev/nvidia1
          deny /jobs/a 195:1 1:7; declare_job a /dev/nvidia0; process_in /jobs/a vision
          sed 's/^\\[Unit]/&\\nDefaultDependencies=no/' $SHIPPED/gpu-audit-watch.service >/etc/systemd/system/gpu-audit-watch.service
          systemctl daemon-reload; systemctl start gpu-audit-watch; await gpu-audit check --from /run/gpu-audit/last.json
          declare_job b /dev/nvidia1; process_in /jobs/b speech 'exec 3</dev/nvidia2'
          await grep -q foreign-holder /run/gpu-audit/last.json; systemctl reload gpu-audit-watch; systemctl stop gpu-audit-watch
          """);

      assertThat(lab.report("gpu-audit report /run/gpu-audit/last.json --format json").findings())
          .map(found -> found.rule() + " " + found.gpus())
          .hasSize(2)
          .isEqualTo(
              lab.scan("--probe access").findings().stream()
                  .map(found -> found.rule() + " " + found.gpus())
                  .toList());
      assertThat(lab.sh("systemctl show -P Result gpu-audit-watch; gpu-audit history"))
          .startsWith("success")
          .contains("Job b (speech)");
    }
  }

  @Tag("stress")
  @ParameterizedTest(name = "leaking: {0}")
  @ValueSource(booleans = {true, false})
  void noneOfTwoHundredShortJobsIsMissedOrHarmed(boolean leaking) throws IOException {
    try (Lab lab = Lab.withSlurm(Lab.Layout.V2, "busybox")) {
      lab.sh(
          "slurm_gpus 0 1 2 3 4 5 6 7; "
              + (leaking ? "sed -i /ConstrainDevices/d /etc/slurm/cgroup.conf; " : "")
              + """
              printf 'JobCompType=jobcomp/filetxt\\nJobCompLoc=/tmp/completed\\n' >>/etc/slurm/slurm.conf; slurm_start; watch_start
              sdiag --reset
              . /lab/stress.sh; log_in
                  for _ in {1..200}; do run_as vision sbatch -Q --chdir=/tmp -o /dev/null --gres=gpu:1 --wrap 'exec sleep 3'; done
              until [ "$(grep -c '' /tmp/completed)" = 200 ]; do sleep 1; done
              daemon_stop watch
              """);
      JsonNode node =
          new ObjectMapper().readTree(lab.sh("gpu-audit history --format json")).at("/hosts/0");
      int asked =
          Integer.parseInt(
              lab.sh("sdiag | sed -n 's/.*REQUEST_JOB_INFO_SINGLE.*count:\\([0-9]*\\).*/\\1/p'"));
      System.out.printf(
          "leaking %s: %d audits, %d questions about 200 jobs%n",
          leaking, node.get("audits").asInt(), asked);

      assertThat(
              node.get("jobs")
                  .valueStream()
                  .filter(job -> job.get("audits").has(leaking ? "leaking" : "isolated"))
                  .map(job -> job.get("id").asText())
                  .distinct())
          .hasSize(200);
      assertThat(node.get("findings").findValuesAsText("rule"))
          .as("%s", node.get("findings"))
          .allMatch(rule -> leaking && rule.matches("gpu-leak|misconfigured"));
      assertThat(lab.sh("grep -c JobState=COMPLETED /tmp/completed; sinfo -h -o %E"))
          .isEqualTo("200\nnone");
      // A finding is confirmed with a second answer, and a job that is caught ending costs one too.
      assertThat(asked).isLessThan(leaking ? 600 : 300);
    }
  }
}
