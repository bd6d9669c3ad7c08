package gpuaudit.lab;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.lab.ReportJson.Finding;
import gpuaudit.lab.ReportJson.Report;
import gpuaudit.model.finding.Status;
import org.junit.jupiter.api.Test;

/** An NVIDIA GPU that runtime power management has suspended is audited, and not woken. */
class SuspendedGpuIT {
  /** The card's information becomes a pipe, so a scan that opens it would find the GPU stuck. */
  private static final String SUSPEND =
      """
      . /lab/driver.sh; fake_smi / 'touch /tmp/woken'
      suspend_gpu() {
        local card=$(bus_address $1)
        mkdir -p /sys/bus/pci/devices/$card/power; echo suspended >/sys/bus/pci/devices/$card/power/runtime_status
        rm $NVIDIA/gpus/$card/information; mkfifo $NVIDIA/gpus/$card/information
      }
      """;

  @Test
  void itsMinorIsTheOneThatIsLeftOver() {
    try (Lab lab = Lab.withSlurm(Lab.Layout.V2)) {
      lab.sh(
          SUSPEND
              + """
              slurm_gpus 2 0 1; slurm_start; submit vision --gres=gpu:1; submit speech --gres=gpu:1
              suspend_gpu 1
              """);
      Report healthy = lab.scan();
      Expect.healthy(healthy, "slurm:1", "slurm:2");
      Expect.reachIs(healthy, "slurm:2", lab.openedBy("2"));
      lab.sh("gpu-audit devices; gpu-audit who; gpu-audit capture --output /tmp/node.zip");
      Expect.healthy(lab.scan("--replay /tmp/node.zip"), "slurm:1", "slurm:2");

      lab.sh("strip_policy $(job_cgroup 1)");
      Finding leak =
          Expect.only(lab.scan(), Status.CRITICAL, "gpu-leak policy-not-applied slurm:1");
      assertThat(leak.gpus()).contains("0000:11:00.0");
      assertThat(leak.nodes()).contains("/dev/nvidia0");
      lab.sh("test ! -e /tmp/woken");
    }
  }

  @Test
  void neitherAProbeNorNvidiaSmiWakesIt() {
    try (Lab lab = Lab.start(Lab.Layout.V2)) {
      lab.sh(
          SUSPEND
              + """
              gpus 0 1; mig 0 3 4; holdable /dev/nvidia1 7; suspend_gpu 1
              process_in /system.slice/display.service root 'exec 3</dev/nvidia1'
              process_in /jobs/a vision; declare_job a /dev/nvidia1
              """);
      assertThat(SickGpuIT.calls(lab.scan())).containsEntry("/dev/nvidia1", "faccessat2");
      lab.sh("gpu-audit devices; test ! -e /tmp/woken");

      lab.sh(
          """
          card=$(bus_address 1); echo active >/sys/bus/pci/devices/$card/power/runtime_status
          rm $NVIDIA/gpus/$card/information; echo 'Device Minor: 1' >$NVIDIA/gpus/$card/information
          """);
      assertThat(SickGpuIT.calls(lab.scan())).containsEntry("/dev/nvidia1", "open");
      lab.sh("gpu-audit devices; test -e /tmp/woken");
    }
  }

  @Test
  void severalHaveTheirMinorsInTheOrderInWhichTheyWereBound() {
    try (Lab lab = Lab.start(Lab.Layout.V2)) {
      lab.sh(
          SUSPEND
              + """
              gpus 2 0 1
              for card in 1 2 0; do
                ln -s ../../drivers/nvidia /sys/bus/pci/devices/$(bus_address $card)/driver; suspend_gpu $card
              done
              deny /jobs/a 195:0 195:1; process_in /jobs/a vision; declare_job a $(bus_address 0)
              """);
      Expect.healthy(lab.scan(), "declared:a");
      lab.sh("rm /dev/nvidia1");
      Expect.healthy(lab.scan(), "declared:a");

      // A node that no GPU explains: the minors could now be any three of 0, 1, 2 and 7.
      lab.sh("mknod /dev/nvidia1 c 195 1; mknod /dev/nvidia7 c 195 7");
      Report doubt = lab.scan();
      assertThat(doubt.status()).isEqualTo(Status.UNKNOWN);
      assertThat(doubt.findings()).anyMatch(finding -> finding.message().contains("is suspended"));
      lab.sh("test ! -e /tmp/woken");
    }
  }

  @Test
  void itsUuidIsRememberedUntilTheDriverBindsItAgain() {
    try (Lab lab = Lab.start(Lab.Layout.V2)) {
      lab.sh(
          SUSPEND
              + """
              gpus 0 1; deny /jobs/a 195:0; process_in /jobs/a vision
              declare_job a GPU-abc00001-1111-2222-3333-444455556666
              cd /sys/bus/pci/devices/$(bus_address 1); mkdir power; echo auto >power/control
              gpu-audit check; suspend_gpu 1
              """);
      Expect.healthy(lab.scan(), "declared:a");
      lab.sh("strip_policy $CGROUPS/jobs/a");
      Expect.only(lab.scan(), Status.CRITICAL, "gpu-leak no-policy declared:a");

      assertThat(lab.sh("gpu-audit devices")).contains("GPU-abc00001");
      lab.sh("ln -s ../../drivers/nvidia /sys/bus/pci/devices/$(bus_address 1)/driver");
      assertThat(lab.sh("gpu-audit devices")).contains("GPU-abc00000").doesNotContain("abc00001");
    }
  }
}
