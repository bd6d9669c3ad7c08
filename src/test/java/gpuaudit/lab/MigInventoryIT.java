package gpuaudit.lab;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.lab.ReportJson.Report;
import gpuaudit.model.finding.Status;
import org.junit.jupiter.api.Test;

/** What only nvidia-smi knows. The real one refuses to run without a GPU, so a script stands in. */
class MigInventoryIT {
  private static final String JOB = "kubernetes:team/train/main";

  /** A pod that was given GPU instance 3, and is confined to instance 4. */
  private static final String POD =
      """
      . /lab/driver.sh; gpus 0; mig 0 3 4; id=$(printf %064d 1)
      bundle=/run/containerd/io.containerd.runtime.v2.task/k8s.io/$id; mkdir -p $bundle /var/lib/kubelet/device-plugins
      echo '{"annotations": {"io.kubernetes.cri.container-type": "container", "io.kubernetes.cri.container-name": "main", "io.kubernetes.cri.sandbox-uid": "1a", "io.kubernetes.cri.sandbox-namespace": "team", "io.kubernetes.cri.sandbox-name": "train"}}' >$bundle/config.json
      echo '{"Data": {"PodDeviceEntries": [{"PodUID": "1a", "ContainerName": "main", "ResourceName": "nvidia.com/mig-1g.10gb", "DeviceIDs": ["MIG-aaaa0003-1111-2222-3333-444455556666"]}]}}' >/var/lib/kubelet/device-plugins/kubelet_internal_checkpoint
      deny /kubepods/besteffort/pod1a/$id 508:30 508:31; process_in /kubepods/besteffort/pod1a/$id vision
      """;

  private static void leaks(Report report) {
    Expect.findings(
        report,
        Status.CRITICAL,
        "gpu-leak partial-policy " + JOB,
        "locked-out policy-denies " + JOB);
  }

  /** Its XML always has bytes that no XML parser takes. */
  @Test
  void aPodOnTheWrongInstanceIsFoundWhereverNvidiaSmiLives() {
    try (Lab lab = Lab.start(Lab.Layout.V2, "busybox")) {
      lab.sh(POD);
      Expect.only(lab.scan(), Status.UNKNOWN, "unverified allocation-in-doubt " + JOB);

      lab.sh(". /lab/driver.sh; fake_smi /run/nvidia/driver");
      leaks(lab.scan());

      // This one runs only inside its own root, as a program that needs its libraries there would.
      lab.sh(
          """
          . /lab/driver.sh; root=/run/nvidia/driver; fake_smi $root '[ -e /smi.xml ] || exit 9'
          mkdir $root/bin; for tool in sh cat; do cp "$(command -v busybox)" $root/bin/$tool; done
          """);
      leaks(lab.scan());

      lab.sh(
          "sed -i s/aaaa0003/aaaa0004/"
              + " /var/lib/kubelet/device-plugins/kubelet_internal_checkpoint");
      Expect.healthy(lab.scan(), JOB);
    }
  }

  @Test
  void checkWaitsForAnNvidiaSmiThatTakesTwoSecondsAndAsksItOnce() {
    try (Lab lab = Lab.start(Lab.Layout.V2)) {
      lab.sh(POD + "fake_smi / 'echo $1 >>/tmp/asked; sleep 2'");
      leaks(lab.report("gpu-audit check --format json"));
      assertThat(lab.sh("sort /tmp/asked")).isEqualTo("-L\n-q");
    }
  }

  @Test
  void aMigCardWithoutInstancesIsNoLeak() {
    try (Lab lab = Lab.start(Lab.Layout.V2)) {
      lab.sh(
          """
          . /lab/driver.sh; gpus 0 1 2; holdable /dev/nvidia2 8; holdable /dev/nvidia0 7; holdable /dev/nvidia1 5; mig 0 3 4; mig 1 3; fake_smi / 'touch /tmp/asked'
          rm -r $NVIDIA/capabilities/gpu1/mig/gi3/ci0; deny /jobs/a 1:8 508:39 508:40; process_in /jobs/a vision; declare_job a 0/3/0
          """);
      Report report = lab.scan();
      Expect.healthy(report, "declared:a");
      assertThat(report.notes())
          .anyMatch(note -> note.contains("0000:11:00.0") && note.contains("no compute instance"));

      // With no GPU instance either, only nvidia-smi can tell.
      lab.sh("test ! -e /tmp/asked; rm -r $NVIDIA/capabilities/gpu1/mig/gi3");
      Expect.healthy(lab.scan(), "declared:a");

      // Where nothing is split, asking would boot an idle GPU, which check never does.
      lab.sh(
          """
          rm -r /tmp/asked $NVIDIA/capabilities/gpu0/mig/gi*
          sed -i 1s/Enabled/Disabled/ /smi.xml
          declare_job a index:0
          """);
      Expect.only(
          lab.report("gpu-audit check --format json"), Status.UNKNOWN, "unverified reach-unknown");
      lab.sh("test ! -e /tmp/asked");
      Expect.healthy(lab.scan(), "declared:a");
      lab.sh(
          """
          process_in /system.slice/nvidia-persistenced.service root 'exec 3</dev/nvidia0 4</dev/nvidia1 5</dev/nvidia2'
          """);
      Expect.healthy(lab.report("gpu-audit check --format json"), "declared:a");
      lab.sh("sed -i s/Enabled/Disabled/ /smi.xml");
      Expect.only(lab.scan(), Status.CRITICAL, "gpu-leak partial-policy declared:a");
    }
  }
}
