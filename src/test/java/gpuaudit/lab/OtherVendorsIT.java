package gpuaudit.lab;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import gpuaudit.lab.ReportJson.Finding;
import gpuaudit.lab.ReportJson.Gpu;
import gpuaudit.lab.ReportJson.Report;
import gpuaudit.model.finding.Rule;
import gpuaudit.model.finding.Status;
import java.util.List;
import org.junit.jupiter.api.Test;

/** AMD, Intel and /dev/accel: real Slurm over a staged sysfs. */
class OtherVendorsIT {
  @OnV1AndV2
  void amdPartitionsAreGpusAndKfdIsShared(Lab.Layout layout) {
    try (Lab lab = Lab.withSlurm(layout)) {
      lab.sh(
          """
          drm_gpu 0000:05:00.0 0x1002 amdgpu 136; drm_gpu 0000:26:00.0 0x1002 amdgpu 128
          echo 0x120000 >/sys/bus/pci/devices/0000:05:00.0/class; echo DPX >/sys/bus/pci/devices/0000:05:00.0/current_compute_partition
          for minor in 137 138; do mknod -m 666 /dev/dri/renderD$minor c 226 $minor; done
          kfd_node 0 0 0; kfd_node 1 1280 136; kfd_node 2 1281 137; kfd_node 3 9728 128
          mknod -m 666 /dev/kfd c 237 0
          on_bus 0000:03:00.0 0x1a03; drm_node card0 0 0000:03:00.0
          on_bus 0000:47:00.0 0x1002; ln -s ../../drivers/vfio-pci /sys/bus/pci/devices/0000:47:00.0/driver
          echo 'Name=gpu File=/dev/dri/renderD[128,136]' | slurm_conf gpu:2; slurm_start; submit vision --gres=gpu:1
          """);
      Report report = lab.scan();
      assertThat(report.evidence().inventory().gpus())
          .extracting(Gpu::id)
          .containsExactly("0000:05:00.0/p0", "0000:05:00.0/p1", "0000:26:00.0");
      assertThat(report.notes())
          .anyMatch(note -> note.contains("0000:47:00.0") && note.contains("vfio-pci"));
      Finding finding =
          Expect.only(report, Status.CRITICAL, "gpu-leak slurm-gres-incomplete slurm:1");
      lab.keepOn(Lab.Layout.V1, "slurm-v1-amd-gres-incomplete");
      assertThat(finding.nodes()).containsExactly("/dev/dri/renderD137");
      Expect.reachIs(report, "slurm:1", lab.openedBy("1"));
      Expect.fitsATerminal(
          lab.sh("gpu-audit devices; gpu-audit scan --output /tmp/r.html || test $? = 2"));

      PrintedFix.apply(lab, finding);
      lab.sh("submit vision --gres=gpu:2; submit speech --gres=gpu:1");
      Expect.healthy(lab.scan(), "slurm:2", "slurm:3");
      lab.sh("chmod 600 /dev/kfd");
      assertThat(lab.scan().findings())
          .extracting(Finding::rule, Finding::nodes)
          .containsOnly(tuple(Rule.LOCKED_OUT, List.of("/dev/kfd")));
    }
  }

  @Test
  void intelGpusAndAcceleratorsAreAuditedAndIntegratedGraphicsAreNot() {
    try (Lab lab = Lab.withSlurm(Lab.Layout.V2)) {
      lab.sh(
          """
          drm_gpu 0000:00:02.0 0x8086 i915 128; drm_gpu 0000:29:00.0 0x8086 xe 130; drm_gpu 0000:3a:00.0 0x8086 xe 129
          on_bus 0000:4d:00.0 0x1da3; mkdir -p /sys/class/accel/accel0 /dev/accel; mknod -m 666 /dev/accel/accel0 c 261 0
          ln -s /sys/bus/pci/devices/0000:4d:00.0 /sys/class/accel/accel0/device
          printf 'Name=gpu File=%s\\n' /dev/dri/renderD129 /dev/dri/renderD130 /dev/accel/accel0 | slurm_conf gpu:3
          slurm_start; submit vision --gres=gpu:1
          """);
      Report report = lab.scan();
      Expect.healthy(report, "slurm:1");
      lab.keep("slurm-v2-intel-healthy");
      assertThat(report.jobs().get(0).given()).containsExactly("0000:3a:00.0");
      lab.sh("strip_policy $(job_cgroup 1)");
      assertThat(
              Expect.only(lab.scan(), Status.CRITICAL, "gpu-leak policy-not-applied slurm:1")
                  .nodes())
          .containsExactly("/dev/dri/renderD130", "/dev/accel/accel0");
    }
  }

  @Test
  void aCardNodeGivesTheUseOfAGpuUntilSlurmDeniesItToo() {
    try (Lab lab = Lab.withSlurm(Lab.Layout.V2)) {
      lab.sh(
          """
          drm_gpu 0000:05:00.0 0x1002 amdgpu 128; drm_gpu 0000:29:00.0 0x8086 xe 129
          chgrp video /dev/dri/card*; chmod 660 /dev/dri/card*; sed -i '/^video:/s/[^:]*$/vision/' /etc/group
          printf 'Name=gpu File=/dev/dri/renderD%s\\n' 128 129 | slurm_conf gpu:2; slurm_start
          submit vision --gres=gpu:1; submit speech --gres=gpu:1
          """);
      // The second job's user is not in the group video.
      Finding leak = Expect.only(lab.scan(), Status.CRITICAL, "gpu-leak drm-card-open slurm:1");
      assertThat(leak.nodes()).containsExactly("/dev/dri/card2");
      assertThat(lab.openedBy("1"))
          .contains("/dev/dri/card2")
          .doesNotContain("/dev/dri/renderD129");

      String files = leak.fix().replaceFirst(".*`(MultipleFiles=[^`]+)`.*", "$1");
      lab.sh(
          """
          cancel_all
          printf 'Name=gpu %%s\\n' %s MultipleFiles=/dev/dri/renderD129,/dev/dri/card2 >/etc/slurm/gres.conf
          slurm_restart
          submit vision --gres=gpu:1
          """
              .formatted(files));
      Expect.healthy(lab.scan(), "slurm:3");
      assertThat(lab.openedBy("3")).containsExactly("/dev/dri/card1", "/dev/dri/renderD128");
    }
  }

  @Test
  void theSpareCardNodesOfAnMi300LeadToIt() {
    try (Lab lab = Lab.withSlurm(Lab.Layout.V2)) {
      lab.sh(
          """
          drm_gpu 0000:05:00.0 0x1002 amdgpu 128; drm_gpu 0000:26:00.0 0x1002 amdgpu 136
          mount -t tmpfs lab /sys/devices/platform; spare=0
          for minor in {129..135} {137..143} 150; do
            mkdir -p /sys/devices/platform/amdgpu_xcp_$spare/drm/{renderD$minor,card$((minor - 127))}; spare=$((spare + 1))
            mknod -m 666 /dev/dri/card$((minor - 127)) c 226 $((minor - 127))
          done
          printf 'Name=gpu MultipleFiles=/dev/dri/renderD%s,/dev/dri/card%s\\n' 128 1 136 9 | slurm_conf gpu:2
          slurm_start; submit vision --gres=gpu:1
          """);
      Report report = lab.scan();
      Expect.findings(report, Status.CRITICAL, "gpu-leak drm-card-open slurm:1");
      Finding leak = report.findings().get(0);
      assertThat(leak.nodes()).hasSize(7).isSubsetOf(lab.openedBy("1"));

      String files = leak.fix().replaceFirst(".*`(MultipleFiles=[^`]+)`.*", "$1");
      lab.sh(
          """
          cancel_all
          printf 'Name=gpu %%s\\n' %s MultipleFiles=/dev/dri/renderD136$(printf ',/dev/dri/card%%s' {9..16}) >/etc/slurm/gres.conf
          slurm_restart; submit vision --gres=gpu:1
          """
              .formatted(files));
      // No GPU's minors lead up to the last spare.
      assertThat(Expect.only(lab.scan(), Status.OK, "side-door drm-node-open slurm:2").nodes())
          .containsExactly("/dev/dri/card23");
    }
  }

  @Test
  void withheldAndIgnoredGpusRaiseNoAlarm() {
    try (Lab lab = Lab.start(Lab.Layout.V2)) {
      lab.sh(
          """
          on_bus 0000:47:00.0 0x10de
          ln -s ../../drivers/vfio-pci /sys/bus/pci/devices/0000:47:00.0/driver
          """);
      Expect.healthy(lab.scan());

      lab.sh(
          """
          gpus 0 1
          drm_gpu 0000:0e:00.0 0x1002 amdgpu 128; echo 0x164e >/sys/bus/pci/devices/0000:0e:00.0/device
          gaudi=/sys/devices/virtual/accel/accel0; mount -t tmpfs lab /sys/devices/virtual; mkdir -p $gaudi/device /dev/accel
          on_bus 0000:4d:00.0 0x1da3; echo 0000:4d:00.0 >$gaudi/device/pci_addr; mknod -m 666 /dev/accel/accel0 c 261 0
          process_in /jobs/a vision; declare_job a /dev/nvidia0
          echo 'ignore: [{gpus: ["11:00.0", "4d:00.0"]}]' >/run/ignore.yaml
          """);
      assertThat(Expect.only(lab.scan(), Status.CRITICAL, "gpu-leak no-policy declared:a").nodes())
          .containsExactly("/dev/nvidia1", "/dev/accel/accel0");
      Report report = lab.scan("--config /run/ignore.yaml");
      Expect.healthy(report, "declared:a");
      assertThat(report.notes()).filteredOn(note -> note.contains("is not audited")).hasSize(4);
      assertThat(lab.sh("gpu-audit devices --config /run/ignore.yaml"))
          .contains("Withheld  0000:11:00.0: ignored by the config");
    }
  }
}
