package gpuaudit.lab;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

/** The shipped health and epilog scripts, under a real Slurm. */
class HealthIT {
  private static final String HEALTH = "env -i /opt/gpu-audit/packaging/gpu-audit-health; ";
  private static final String STATE = "sinfo -h -N -o '%T|%E'";
  private static final String IN_SERVICE = "(idle|mixed).?\\|none";
  private static final String DRAIN_AT_ONCE =
      "mkdir /etc/gpu-audit; printf 'DRAIN_RULES=gpu-leak,foreign-holder\\nDRAIN_AFTER=1\\n'"
          + " >/etc/gpu-audit/health.conf; syslog_start; ";

  @Test
  void aPersonEndsADrainAndSoDoesAnAcceptanceTest() {
    try (Lab lab = Lab.withSlurm(Lab.Layout.V2, "busybox")) {
      String leak = "strip_policy $(job_cgroup $(submit vision --gres=gpu:1)); ";
      String nhc = HEALTH.replace(";", " --nhc || echo failed;");
      String resume = "scontrol update NodeName=gpu01 State=RESUME; ";
      String drain = "scontrol update NodeName=gpu01 State=DRAIN Reason=";
      lab.sh(DRAIN_AT_ONCE + "slurm_gpus 0 1; slurm_start; " + leak);
      assertThat(lab.sh(nhc + STATE)).isEqualTo("gpu-audit: gpu-leak=1\nfailed\nmixed|none");
      assertThat(lab.sh(drain + "'NHC: gpu-audit: gpu-leak=1'; cancel_all; " + nhc))
          .endsWith("failed");
      assertThat(lab.sh(resume + nhc)).isEmpty();

      lab.sh(leak + HEALTH + "cancel_all; gpu-audit accept --as vision");
      assertThat(lab.sh(HEALTH + STATE)).matches(IN_SERVICE);
    }
  }

  @Test
  void slurmUnderOptIsDrainedWhileRunIsFull() {
    try (Lab lab = Lab.withSlurm(Lab.Layout.V2, "busybox")) {
      lab.sh(
          DRAIN_AT_ONCE
              + """
              mkdir -p /opt/slurm/{bin,sbin}; PATH=/opt/slurm/bin:/opt/slurm/sbin:$PATH
              cp -L /usr/bin/s{control,info,queue} /opt/slurm/bin; cp -L /usr/sbin/slurmd /opt/slurm/sbin
              rm /usr/bin/s{control,info,queue} /usr/sbin/slurmd
              slurm_gpus 0 1; slurm_start; submit vision --gres=gpu:1; strip_policy $(job_cgroup 1)
              mount -o remount,size=1m /run; cat /dev/zero >/run/filler || true
              mv /opt/slurm/bin/scontrol /tmp
              printf '#!/bin/sh\\ncase "$*" in *"show node"*) echo no answer >&2; exit 1;; esac; exec /tmp/scontrol "$@"\\n' >/opt/slurm/bin/scontrol
              chmod +x /opt/slurm/bin/scontrol
              """);
      lab.sh(HEALTH + "await grep -q 'health: .*state is unknown.*no answer' /tmp/syslog");
      assertThat(lab.sh("mv /tmp/scontrol /opt/slurm/bin; " + HEALTH + "/opt/slurm/bin/" + STATE))
          .isEqualTo("draining|gpu-audit: gpu-leak=1");
      assertThat(lab.sh("await grep -q 'drained gpu01' /tmp/syslog; cat /tmp/syslog"))
          .contains("new rule=gpu-leak");
    }
  }

  @Test
  void theEpilogFindsWhatAJobLeftAndFailsNoJob() {
    try (Lab lab = Lab.withSlurm(Lab.Layout.V2, "busybox")) {
      lab.sh(
          DRAIN_AT_ONCE
              + """
              slurm_gpus 0 1; holdable /dev/nvidia0 7
              sed -i 's,proctrack/cgroup,proctrack/pgid,' /etc/slurm/slurm.conf
              printf '%s=/opt/gpu-audit/packaging/gpu-audit-epilog\\n' Prolog Epilog >>/etc/slurm/slurm.conf
              slurm_start
              """);
      String job =
          "cd /tmp; run_as vision srun --gres=gpu:1 sh -c '%s'; await sh -c '! squeue -h | grep .';"
              + " ";
      String log = "grep -o 'gpu-audit-epilog.*' /tmp/syslog || true; ";
      assertThat(lab.sh(job.formatted("true") + log + STATE)).as("a clean job").matches(IN_SERVICE);

      assertThat(
              lab.sh(
                  job.formatted("setsid sleep 600 3</dev/nvidia0 >/dev/null 2>&1 & sleep 0.3")
                      + log
                      + STATE))
          .contains("after job 2: foreign-holder (left-over): Process", "GPU 0 open")
          .endsWith("drained|gpu-audit: foreign-holder=1");
    }
  }

  @Test
  void anAuditThatCannotRunFailsNoJobAndDrainsNoNode() {
    try (Lab lab = Lab.withSlurm(Lab.Layout.V2, "busybox")) {
      lab.sh(
          DRAIN_AT_ONCE
              + """
              slurm_gpus 0 1; echo nonsense >/etc/gpu-audit/config.yaml
              printf '%s=/opt/gpu-audit/packaging/gpu-audit-epilog\\n' Prolog Epilog >>/etc/slurm/slurm.conf
              slurm_start
              """);
      String job = "cd /tmp; run_as vision srun true; await sh -c '! squeue -h | grep .'; ";
      assertThat(lab.sh(job + STATE)).matches(IN_SERVICE);
      assertThat(
              lab.sh(
                  "echo GPU_AUDIT=/nowhere >>/etc/gpu-audit/health.conf; " + job + HEALTH + STATE))
          .matches(IN_SERVICE);
      assertThat(lab.sh("await grep -q 'health: .*nowhere' /tmp/syslog; cat /tmp/syslog"))
          .contains("before job 1: unverified (bad-config)", "after job 1: unverified (bad-config)")
          .containsPattern("epilog: .*/nowhere: not found");
    }
  }
}
