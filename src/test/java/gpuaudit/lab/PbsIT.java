package gpuaudit.lab;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.lab.ReportJson.Finding;
import gpuaudit.lab.ReportJson.Report;
import gpuaudit.model.finding.Status;
import org.junit.jupiter.api.Test;

/** Real v1 cgroups, set up in the hook's order, with the hook's files staged. */
class PbsIT {
  private static final String HOOK =
      """
      hook() { # ALLOW_LIST_JSON
        printf '{"cgroup": {"devices": {"enabled": true, "allow": %s}}}' "$1" >/mom/mom_priv/hooks/pbs_cgroups.CF
      }
      pbs_job() { # ID USER MINOR ALLOWED...
        local dir=/pbs_jobs.service/jobid/$1 rule
        mkdir -p "$CGROUPS$dir"; echo 'a *:* rwm' >"$CGROUPS$dir/devices.deny"
        for rule in "${@:4}" "c 195:$3 rwm" 'c 195:255 rwm'; do echo "$rule" >"$CGROUPS$dir/devices.allow"; done
        echo "{\\"device_names\\": [\\"nvidia$3\\"], \\"devices\\": [\\"c 195:$3 rwm\\"]}" >"/mom/mom_priv/hooks/hook_data/$1"
        process_in "$dir" $2 "/lab/try-open /dev/nvidia[0-9] >'/tmp/truth.$1'"
      }
      """;

  @Test
  void theShippedAllowListReopensEveryGpu() {
    try (Lab lab = Lab.start(Lab.Layout.V1)) {
      lab.sh(
          HOOK
              + """
              gpus 1 0; mkdir -p /mom/mom_priv/hooks/hook_data; printf 'PBS_HOME=/var/spool/pbs\\nPBS_MOM_HOME=/mom\\n' >/etc/pbs.conf
              hook '["c 1:* rw", ["nvidiactl", "rwm"]]'; pbs_job '12[3].head-1' vision 0 'c 1:* rw'
              """);
      Report healthy = lab.scan();
      Expect.healthy(healthy, "pbs:12[3].head-1");
      Expect.reachIs(healthy, "pbs:12[3].head-1", lab.openedBy("12*"));

      lab.sh(HOOK + "hook '[\"b *:* rwm\", \"c *:* rwm\"]'");
      Expect.only(lab.scan(), Status.WARNING, "misconfigured pbs-allow-list-open");
      lab.sh(HOOK + "pbs_job 13.head-1 speech 1 'b *:* rwm' 'c *:* rwm'");
      Finding finding =
          Expect.only(lab.scan(), Status.CRITICAL, "gpu-leak pbs-allow-list-open pbs:13.head-1");
      lab.keep("pbs-v1-allow-list-open");
      assertThat(lab.openedBy("13.head-1")).hasSize(2);
      assertThat(finding.nodes()).containsExactly("/dev/nvidia0");
      assertThat(finding.evidence()).contains("policy: devices.list has \"c *:* rwm\"");
      assertThat(finding.fix())
          .startsWith(
              "Take \"c *:* rwm\" out of cgroup.devices.allow in a copy of"
                  + " /mom/mom_priv/hooks/pbs_cgroups.CF");

      lab.sh(
          HOOK + "hook '[[\"nvidiactl\", \"rwm\", \"*\"]]'; rm /mom/mom_priv/hooks/hook_data/13*");
      Expect.findings(
          lab.scan(),
          Status.WARNING,
          "misconfigured pbs-allow-list-open",
          "unverified allocation-unknown pbs:13.head-1");
    }
  }

  @Test
  void aJobOnV2IsUnverifiedUntilItHasARecord() {
    try (Lab lab = Lab.start(Lab.Layout.V2)) {
      lab.sh(
          """
          gpus 1 0; deny /pbs_jobs.service/jobs/9025.1 195:1
          process_in /pbs_jobs.service/jobs/9025.1/1 vision '/lab/try-open /dev/nvidia[0-9] >/tmp/truth.9025'
          """);
      Expect.only(lab.scan(), Status.UNKNOWN, "unverified allocation-unknown pbs:9025.1");
      lab.sh(
          """
          mkdir -p /var/spool/pbs/mom_priv/hooks/hook_data
          echo '{"device_names": ["nvidia0"]}' >/var/spool/pbs/mom_priv/hooks/hook_data/9025.head
          """);
      Report report = lab.scan();
      Expect.healthy(report, "pbs:9025.head");
      Expect.reachIs(report, "pbs:9025.head", lab.openedBy("9025"));

      // Job 1 runs nothing here just now, 2 has ended, and 3's record has outlived a reboot.
      lab.sh(
          """
          mkdir $CGROUPS/pbs_jobs.service/jobs/{1,2}
          echo '{"device_names": ["nvidia1"]}' | tee /var/spool/pbs/mom_priv/hooks/hook_data/{1,3}.head
          """);
      assertThat(Expect.flat(lab.sh("gpu-audit who")))
          .contains("given to job 1.head (unknown) open in")
          .doesNotContain("job 2", "job 3");
    }
  }
}
