package gpuaudit.lab;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.model.finding.Status;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Proof of the next job, through an upgrade of a real Slurm. */
class ProofIT {
  private static final String HEALTH = "env -i /opt/gpu-audit/packaging/gpu-audit-health; ";
  private static final String STATE = "sinfo -h -N -o '%T|%E'";
  private static final String QUICK = "gpu-audit accept --quick --as vision --format json";
  private static final String DRAINED = "drained|gpu-audit: gpu-leak=1";
  private static final String NODE =
"""
mkdir /etc/gpu-audit; printf 'DRAIN_RULES=gpu-leak\\nDRAIN_AFTER=1\\n' >/etc/gpu-audit/health.conf
slurm_gpus 0 1; slurm_start
""";

  private static boolean isProven(Lab lab, String saveAs) {
    return lab.sh("gpu-audit scan --output /tmp/%s.json --format prometheus".formatted(saveAs))
        .contains("\ngpu_audit_proven 1");
  }

  @Test
  void anUpgradeThatBreaksNewJobsIsCaughtAndMended() {
    try (Lab lab = Lab.withSlurm(Lab.Layout.V2)) {
      lab.sh(NODE + "submit speech --gres=gpu:1");
      assertThat(isProven(lab, "before")).isTrue();
      lab.sh("daemon_stop slurmd; NO_BPF=yes slurmd_start");
      assertThat(isProven(lab, "upgraded")).as("with only an older job").isFalse();
      assertThat(
              Expect.flat(
                  lab.sh(
                      "mkdir /tmp/fleet; cp /tmp/upgraded.json /tmp/fleet; gpu-audit report"
                          + " /tmp/fleet")))
          .contains("1 OK (1 not proven)", "gpu-audit fleet --accept --quick --as USER -w 'gpu01'");
      assertThat(lab.report(QUICK + " --output /tmp/leak.json").summary())
          .isEqualTo("Not accepted: no-gpu failed.");
      assertThat(lab.sh("cancel_all; " + STATE)).isEqualTo(DRAINED);
      isProven(lab, "idle");
      assertThat(lab.sh("gpu-audit diff /tmp/leak.json /tmp/idle.json"))
          .contains("NOT CHECKED gpu-leak")
          .doesNotContain("FIXED");
      assertThat(
              lab.sh(
                  "echo ConstrainCores=no >>/etc/slurm/cgroup.conf; daemon_stop slurmd; NO_BPF=yes"
                      + " STATES=drained slurmd_start; "
                      + HEALTH
                      + STATE))
          .as("an unrelated push")
          .isEqualTo(DRAINED);
      String waiting =
          lab.sh("run_as speech sbatch --parsable --chdir=/tmp --wrap 'touch /tmp/ran'");
      assertThat(lab.report(QUICK).status()).as("still broken").isEqualTo(Status.CRITICAL);
      assertThat(lab.sh(HEALTH + STATE)).isEqualTo(DRAINED);
      lab.sh("daemon_stop slurmd; STATES=drained slurmd_start");
      assertThat(lab.report(QUICK).summary()).startsWith("Accepted");
      assertThat(
              lab.sh(
                  "test ! -e /tmp/ran; squeue -h -o '%A %T'; scontrol show reservation; " + STATE))
          .isEqualTo(waiting + " PENDING\nNo reservations in the system\n" + DRAINED);
      assertThat(lab.sh("gpu-audit health --dry-run 2>&1; " + STATE))
          .contains("the node would be resumed")
          .endsWith(DRAINED);
      lab.sh(HEALTH + "await test -e /tmp/ran; cancel_all");
      assertThat(isProven(lab, "mended")).isTrue();
      assertThat(lab.sh("gpu-audit diff /tmp/leak.json /tmp/mended.json"))
          .contains("FIXED gpu-leak");
      assertThat(lab.sh("gpu-audit history"))
          .containsSubsequence("not accepted", "drained", "accepted: Accepted", "resumed");
    }
  }

  @Test
  void aMendedNodeComesBackByItself() {
    try (Lab lab = Lab.withSlurm(Lab.Layout.V2)) {
      lab.sh(
          NODE
              + "echo ACCEPT_AS=vision >>/etc/gpu-audit/health.conf; daemon_stop slurmd; NO_BPF=yes"
              + " slurmd_start; submit speech --gres=gpu:1; "
              + HEALTH
              + "cancel_all");
      assertThat(lab.sh(HEALTH + STATE)).isEqualTo(DRAINED);
      assertThat(
              lab.sh(
                  "daemon_stop slurmd; STATES=drained slurmd_start; "
                      + HEALTH
                      + "scontrol show reservation; "
                      + STATE))
          .matches("No reservations in the system\nidle.?\\|none");
    }
  }

  @Test
  void aTestThatIsKilledLetsNoJobOntoTheNode() {
    try (Lab lab = Lab.withSlurm(Lab.Layout.V2)) {
      lab.sh(
          NODE
              + "strip_policy $(job_cgroup $(submit speech --gres=gpu:1)); "
              + HEALTH
              +
"""
cancel_all; run_as speech sbatch --chdir=/tmp --wrap 'touch /tmp/ran'
gpu-audit accept --quick --as vision -- --hold >/dev/null 2>&1 &
await sh -c 'squeue -h -u vision | grep .'; kill -KILL $!; sleep 3
""");
      assertThat(
              lab.sh(HEALTH + "sleep 2; test ! -e /tmp/ran; scontrol show reservation; " + STATE))
          .isEqualTo("No reservations in the system\n" + DRAINED);
    }
  }

  @Test
  void aBadHealthConfIsRefused() {
    try (Lab lab = Lab.start(Lab.Layout.V2)) {
      lab.sh(
          "gpus 0; mkdir /etc/gpu-audit; printf 'DRAIN_RULES=gpu-leak\\n"
              + "DRAIN_AFTER=three\\n"
              + "' >/etc/gpu-audit/health.conf");
      for (String command : List.of("lint /etc/gpu-audit/health.conf", "health")) {
        Lab.Run run = lab.run("gpu-audit " + command + " 2>&1");
        assertThat(run.exitCode()).isEqualTo(3);
        assertThat(Expect.flat(run.out())).contains("DRAIN_AFTER", "not a number");
      }
      assertThat(
              lab.sh("sed -i s/three/3/ /etc/gpu-audit/health.conf; gpu-audit lint /etc/gpu-audit"))
          .contains("health.conf is valid");
    }
  }
}
