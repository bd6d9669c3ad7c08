package gpuaudit.lab;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.lab.ReportJson.Report;
import gpuaudit.model.finding.Status;
import java.io.IOException;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.api.parallel.Isolated;

/** An older node: Linux 5.10, systemd on cgroup v1, Slurm 20.11 and the distribution's Java. */
@Tag("stress")
@Isolated
@Execution(ExecutionMode.SAME_THREAD)
class Debian11IT {
  private static Guest guest;

  @BeforeAll
  static void boot() throws IOException {
    guest = Guest.debian11();
    assertThat(guest.sh("echo $(uname -r) $(slurmd -V) $(stat -fc %T /sys/fs/cgroup/devices)"))
        .matches("5\\.10\\..* 20\\.11\\..* cgroupfs");
    assertThat(guest.sh("cat /proc/mounts")).doesNotContain("cgroup2");
  }

  @AfterEach
  void nothingIsLeftOver() {
    assertThat(guest.sh("reset_node; await sh -c '! pgrep gpu-audit'; take_leftovers")).isEmpty();
  }

  @AfterAll
  static void halt() {
    if (guest != null) {
      guest.close();
    }
  }

  @Test
  void theAuditAgreesWithWhatEachJobCanOpen() {
    guest.sh(
        """
        slurm_gpus 0 1 2; cuse_gpu 0; keep_awake 0; slurm_start
        submit vision --gres=gpu:1; submit speech --gres=gpu:1; submit speech
        """);
    Report healthy = guest.scan();
    // Slurm 20.11 numbers its jobs from 2.
    Expect.healthy(healthy, "slurm:2", "slurm:3", "slurm:4");
    assertThat(guest.openedBy("2")).containsExactly("/dev/nvidia0");
    for (String job : List.of("2", "3", "4")) {
      Expect.reachIs(healthy, "slurm:" + job, guest.openedBy(job));
    }
    assertThat(SickGpuIT.calls(healthy)).containsEntry("/dev/nvidia0", "open");

    // Suspending a job must not hide its leak.
    guest.sh("strip_policy $(job_cgroup 3); scontrol suspend 3");
    assertThat(
            Expect.only(guest.scan(), Status.CRITICAL, "gpu-leak policy-not-applied slurm:3")
                .nodes())
        .containsExactly("/dev/nvidia0", "/dev/nvidia2");

    guest.sh(
        """
        scontrol resume 3; cancel_all; sed -i /ConstrainDevices/s/yes/no/ /etc/slurm/cgroup.conf
        slurm_restart; submit vision --gres=gpu:1
        """);
    Report open = guest.scan();
    Expect.only(open, Status.CRITICAL, "gpu-leak slurm-constrain-devices-off slurm:5");
    assertThat(guest.openedBy("5")).hasSize(3);
    Expect.reachIs(open, "slurm:5", guest.openedBy("5"));
  }

  @Test
  void watchPollsAndSaysWhy() {
    assertThat(
            guest.sh(
"""
slurm_gpus 0 1; slurm_start; submit vision --gres=gpu:1
gpu-audit watch --timeout 300 >/tmp/watch.log 2>&1 &
until grep -q -E 'OK|UNKNOWN|CRITICAL' /tmp/watch.log; do sleep 1; done
kill $!; wait $! || true; cat /tmp/watch.log; rm -r /var/lib/gpu-audit
"""))
        .contains(
            "opens are not seen as they happen, only at each audit: cgroup v2 is not mounted",
            "OK: The only job is isolated.");
  }
}
