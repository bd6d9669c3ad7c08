package gpuaudit.lab;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The health check ends its own drain, and nothing that an admin has asked of the node since. */
class PendingStateIT {
  /** A session outside every job gets the node drained. Its end needs no other proof. */
  private static final String NODE =
      """
      mkdir /etc/gpu-audit; printf 'DRAIN_RULES=outside-job\\nDRAIN_AFTER=1\\n' >/etc/gpu-audit/health.conf
      slurm_gpus 0 1; sed -i /^ReturnToService/d /etc/slurm/slurm.conf
      echo RebootProgram=/bin/true >>/etc/slurm/slurm.conf; slurm_start
      submit vision --gres=gpu:1
      """;

  private static final String FUNCTIONS =
      """
      health() { env -i /opt/gpu-audit/packaging/gpu-audit-health; }
      state() { scontrol show node gpu01 | sed -n 's/^ *State=\\([^ ]*\\).*/\\1/p; s/^ *Reason=\\(.*\\) \\[.*/\\1/p' | xargs; }
      becomes() { await sh -c "scontrol show node gpu01 | grep -E 'State=$1 '"; }
      drain() { pid=$(process_in /user.slice/session-1.scope speech); health; kill $pid; await test ! -e /proc/$pid; }
      """;

  private static final String OURS = "gpu-audit: outside-job=1";

  private static String sh(Lab lab, String script) {
    return lab.sh(FUNCTIONS + script);
  }

  private static void isLeftAlone(Lab lab, String order, String... expected) {
    String before = sh(lab, "{ " + order + "; } >/dev/null; state");
    assertThat(before).contains(expected);
    assertThat(sh(lab, "health; state")).as(order).isEqualTo(before);
  }

  @ParameterizedTest(name = "on Slurm 24.11: {0}")
  @ValueSource(booleans = {false, true})
  void onlyOurOwnDrainIsUndone(boolean newer) {
    try (Lab lab = newer ? SlurmRelease.V24_11.lab() : Lab.withSlurm(Lab.Layout.V2)) {
      lab.sh(NODE);
      assertThat(sh(lab, "drain; state")).isEqualTo("MIXED+DRAIN " + OURS);

      isLeftAlone(lab, "scontrol reboot ASAP gpu01", "DRAIN", "REBOOT_REQUESTED", OURS);
      isLeftAlone(
          lab,
          "scontrol cancel_reboot gpu01; drain; scontrol create reservation Reservation=work"
              + " StartTime=now Duration=10 Users=root Flags=MAINT,IGNORE_JOBS Nodes=gpu01;"
              + " becomes '.*MAINT.*'",
          "DRAIN",
          OURS);
      assertThat(sh(lab, "scontrol delete Reservation=work; health; becomes MIXED; state"))
          .as("once nothing else is pending")
          .matches("MIXED( .*)?");

      String update = "scontrol update NodeName=gpu01 ";
      isLeftAlone(lab, "drain; " + update + "State=DRAIN Reason='" + OURS + ", bad fan'", "fan");
      String again = update + "State=RESUME; becomes '(MIXED|IDLE)'; drain; " + update;
      isLeftAlone(lab, again + "State=FAIL Reason='" + OURS + "'", "FAIL");
      isLeftAlone(lab, again + "State=DOWN Reason='" + OURS + "'", "DOWN");
      isLeftAlone(
          lab,
          "await sh -c '! squeue -h -t R,CG | grep .'; scancel -u vision; "
              + update
              + "State=RESUME; becomes IDLE; drain; scontrol reboot ASAP nextstate=DOWN gpu01;"
              + " becomes '.*REBOOT_ISSUED.*'",
          "REBOOT_ISSUED");
    }
  }
}
