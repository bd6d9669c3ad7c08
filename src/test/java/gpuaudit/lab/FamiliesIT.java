package gpuaudit.lab;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.lab.ReportJson.Finding;
import gpuaudit.lab.ReportJson.Report;
import gpuaudit.model.finding.Status;
import org.junit.jupiter.api.Test;

/** Ascend, Neuron, Tenstorrent and unknown accelerators, over a staged sysfs. */
class FamiliesIT {
  private static final String CARD =
      """
      card() { # ADDRESS VENDOR DEVICE CLASS DRIVER
        on_bus $1 $2; cd /sys/bus/pci/devices/$1; echo $3 >device; echo $4 >class; ln -s ../../drivers/$5 driver; cd /
      }
      """;

  @Test
  void slurmConfinesAscendChipsAsAnyGpu() {
    try (Lab lab = Lab.withSlurm(Lab.Layout.V2)) {
      lab.sh(
          CARD
              + """
              card 0000:05:00.0 0x19e5 0x1711 0x030000 hibmc-drm; card 0000:75:00.0 0x19e5 0xa250 0x120000 hisi_zip
              for each in 0:c1 1:81; do
                card 0000:${each#*:}:00.0 0x19e5 0xd802 0x120000 devdrv_device_driver
                echo ${each%:*} >/sys/bus/pci/devices/0000:${each#*:}:00.0/dev_id
                mknod -m 666 /dev/davinci${each%:*} c 505 ${each%:*}
              done
              mknod -m 666 /dev/davinci_manager c 506 0
              echo 'Name=gpu File=/dev/davinci0' | slurm_conf gpu:1; slurm_start; submit vision --gres=gpu:1
              """);
      Finding leak =
          Expect.only(lab.scan(), Status.CRITICAL, "gpu-leak slurm-gres-incomplete slurm:1");
      lab.keep("slurm-v2-ascend-gres-incomplete");
      assertThat(leak.nodes()).containsExactly("/dev/davinci1");
      assertThat(leak.gpus()).containsExactly("0000:81:00.0");

      PrintedFix.apply(lab, leak);
      lab.sh("submit vision --gres=gpu:1; submit speech --gres=gpu:1");
      Report report = lab.scan();
      Expect.healthy(report, "slurm:2", "slurm:3");
      assertThat(report.evidence().observations())
          .flatMap(seen -> seen.probe().attempts())
          .isNotEmpty()
          .noneMatch(attempt -> attempt.call().toString().equals("open"));

      lab.sh("chmod 600 /dev/davinci_manager");
      Expect.findings(
          lab.scan(),
          Status.WARNING,
          "locked-out file-mode-denies slurm:2",
          "locked-out file-mode-denies slurm:3");
    }
  }

  @Test
  void dockerAndRecordsNameNeuronAndTenstorrentNodes() {
    try (Lab lab = Lab.start(Lab.Layout.V2, "dockerd")) {
      lab.sh(
          CARD
              + """
              card 0000:00:05.0 0x1d0f 0xec20 0x020000 ena
              card 0000:00:1e.0 0x1d0f 0x7264 0x088000 neuron-driver; mknod -m 666 /dev/neuron0 c 503 0
              card 0000:01:00.0 0x1e52 0x401e 0x120000 tenstorrent; mkdir /dev/tenstorrent; mknod -m 666 /dev/tenstorrent/0 c 504 0
              docker_start; docker_job one --device /dev/neuron0; docker_job two --device /dev/tenstorrent/0
              """);
      Expect.healthy(lab.scan(), "docker:one", "docker:two");

      lab.sh("docker rm -f one two; process_in /jobs/a vision; declare_job a /dev/tenstorrent/0");
      assertThat(Expect.only(lab.scan(), Status.CRITICAL, "gpu-leak no-policy declared:a").nodes())
          .containsExactly("/dev/neuron0");
      lab.sh("deny /jobs/a 503:0");
      Expect.healthy(lab.scan(), "declared:a");
    }
  }

  @Test
  void tpusAreFoundAndNotAuditedUntilTheConfigIgnoresThem() {
    try (Lab lab = Lab.start(Lab.Layout.V2)) {
      lab.sh(CARD + "for n in 4 5; do card 0000:00:0$n.0 0x1ae0 0x0063 0xff0000 vfio-pci; done");
      Finding finding = Expect.only(lab.scan(), Status.UNKNOWN, "unverified not-audited");
      assertThat(finding.gpus()).containsExactly("0000:00:04.0", "0000:00:05.0");
      assertThat(finding.fix()).doesNotContain("gpus: 0");
      assertThat(lab.sh("gpu-audit devices || test $? = 3"))
          .contains("Found, not audited  0000:00:04.0: TPU 1ae0:0063");
      lab.sh("gpu-audit scan --output /tmp/r.json || :");
      Expect.only(
          lab.report("gpu-audit report --format json /tmp/r.json"),
          Status.UNKNOWN,
          "unverified not-audited");

      lab.sh(
          "echo '"
              + finding.fix().replaceFirst(".*`(ignore[^`]+)`.*", "$1")
              + "' >/run/config.yaml");
      Expect.healthy(lab.scan("--config /run/config.yaml"));
    }
  }
}
