package gpuaudit.lab;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.lab.ReportJson.Report;
import gpuaudit.model.finding.Status;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Device programs across a reload of a real systemd, from Debian unstable. */
@Tag("slow")
class DaemonReloadIT {
  @Test
  void slurmsProgramsSurvive() {
    try (Lab lab = Lab.onSid(Lab.Layout.V2)) {
      lab.sh(
          """
          . /lab/systemd.sh; systemd_start
          slurm_gpus 1 0; sed -i /IgnoreSystemd/d /etc/slurm/cgroup.conf; slurmctld_start
          systemd-run --unit=lab-slurmd -p Delegate=yes -p DefaultDependencies=no -E LD_PRELOAD=/lab/only-v2.so slurmd -D
          THEN='until [ -e /run/reloaded ]; do sleep 0.1; done; /lab/try-open /dev/nvidia[0-9] >/tmp/truth.after; exec sleep 600' \\
            submit vision --gres=gpu:1
          systemctl is-active '*slurmstepd.scope'
          systemctl daemon-reload; touch /run/reloaded; await test -s /tmp/truth.after
          """);
      assertThat(lab.openedBy("after")).containsExactly("/dev/nvidia1");
      for (String mode : List.of("open", "none")) {
        Report report = lab.scan("--probe", mode);
        Expect.healthy(report, "slurm:1");
        Expect.reachIs(report, "slurm:1", lab.openedBy("after"));
      }
    }
  }

  /**
   * The hook does what NVIDIA's does: it lets a GPU through, and tells neither runc nor systemd.
   */
  @Test
  void aContainerKeepsItsDeviceAndLosesWhatAHookAllowed() {
    try (Lab lab = Lab.onSid(Lab.Layout.V2)) {
      lab.sh(
          """
          . /lab/systemd.sh; systemd_start; gpus 0 1 2 3; gpu_hook
          mkdir /dev/char; ln -s ../nvidia0 /dev/char/195:0
          docker_start; docker info -f '{{.CgroupDriver}}' | grep -x systemd
          docker_job device --device /dev/nvidia0; docker_job hook --gpus device=1
          """);
      assertThat(lab.openedBy("hook")).containsExactly("/dev/nvidia1");
      assertThat(
              Expect.only(lab.scan(), Status.WARNING, "misconfigured lost-on-daemon-reload")
                  .nodes())
          .containsExactly("/dev/nvidia1");

      lab.sh(
          """
          systemctl daemon-reload
          for name in device hook; do docker exec $name sh -c "$TRY_ALL" >/tmp/truth.$name; done
          """);
      assertThat(lab.openedBy("device")).containsExactly("/dev/nvidia0");
      assertThat(lab.openedBy("hook")).isEmpty();
      for (String mode : List.of("open", "none")) {
        Report report = lab.scan("--probe", mode);
        Expect.only(report, Status.WARNING, "locked-out lost-on-daemon-reload docker:hook");
        Expect.reachIs(report, "docker:device", lab.openedBy("device"));
      }
    }
  }

  @Test
  void aContainerWithNoLinksInDevCharKeepsItsDeviceOnceTheyAreMade() {
    try (Lab lab = Lab.start(Lab.Layout.V2, "dockerd", "busybox", "systemctl")) {
      lab.sh(
          """
          . /lab/systemd.sh; systemd_start; gpus 0 1
          docker_start; docker_job one --device /dev/nvidia0
          """);
      assertThat(
              Expect.only(lab.scan(), Status.WARNING, "misconfigured lost-on-daemon-reload").fix())
          .contains("nvidia-ctk system create-dev-char-symlinks")
          .doesNotContain("cdi generate");

      lab.sh(
          """
          mkdir /dev/char; ln -s ../nvidia0 /dev/char/195:0
          docker restart -t 0 one; systemctl daemon-reload
          docker exec one sh -c "$TRY_ALL" >/tmp/truth.one
          """);
      assertThat(lab.openedBy("one")).containsExactly("/dev/nvidia0");
      Expect.healthy(lab.scan(), "docker:one");
    }
  }
}
