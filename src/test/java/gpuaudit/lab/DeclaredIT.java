package gpuaudit.lab;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import gpuaudit.lab.ReportJson.Finding;
import gpuaudit.lab.ReportJson.Gpu;
import gpuaudit.lab.ReportJson.Report;
import gpuaudit.model.finding.Status;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Jobs of no known scheduler, and the corners of the kernel that they let us reach quickly. */
class DeclaredIT {
  @ParameterizedTest
  @EnumSource
  void declaredJobsAreJudgedLikeAnyOther(Lab.Layout layout) {
    try (Lab lab = Lab.start(layout)) {
      lab.sh(
          """
          gpus 1 0 2
          deny /jobs/a 195:0 195:2; process_in /jobs/a vision; declare_job a 0000:10:00.0
          deny /jobs/b 195:1; process_in /jobs/b/$'odd \\xff%name' speech; declare_job b 'GPU-abc00001, index:2'
          declare_job later ''
          """);
      Expect.healthy(lab.scan(), "declared:a", "declared:b");
      lab.keepOn(Lab.Layout.V2, "declared-v2-healthy");

      lab.sh("declare_job b /dev/nvidia0");
      assertThat(
              Expect.only(lab.scan(), Status.CRITICAL, "gpu-leak partial-policy declared:b")
                  .nodes())
          .containsExactly("/dev/nvidia2");

      lab.sh(
          """
          declare_job b index:1,index:2
          deny /jobs/c 195:0 195:2
          process_in /jobs/c speech
          declare_job c /dev/nvidia1
          """);
      Expect.findings(
          lab.scan(),
          Status.CRITICAL,
          "shared-gpu double-allocation declared:a",
          "shared-gpu double-allocation declared:c");
      lab.sh("declare_job a /dev/nvidia1 shared=yes; declare_job c /dev/nvidia1 shared=yes");
      Expect.healthy(lab.scan(), "declared:a", "declared:b", "declared:c");

      Expect.healthy(lab.scan("--cgroup $CGROUPS/jobs/a/"), "cgroup:/jobs/a");
      lab.sh("deny /empty 195:1");
      Report empty = lab.scan("--cgroup /empty");
      Expect.only(empty, Status.UNKNOWN, "unverified allocation-unknown cgroup:/empty");
      assertThat(empty.jobs().get(0).reaches()).containsExactly("0000:11:00.0", "0000:12:00.0");
      Expect.only(lab.scan("--cgroup /nowhere"), Status.UNKNOWN, "unverified not-found");
    }
  }

  @Test
  void aJobMayBeKnownByItsGroup() {
    try (Lab lab = Lab.start(Lab.Layout.V1)) {
      lab.sh(
          """
          gpus 0 1; sed -i 's/ModifyDeviceFiles: 1/ModifyDeviceFiles: 0/' $NVIDIA/params
          chmod 660 /dev/nvidia[01]; chgrp 65400 /dev/nvidia0
          setpriv --reuid vision --regid vision --groups 65400 sleep 600 &
          await pgrep -u vision
          mkdir -p /run/gpu-audit/allocations; printf 'job=7.1\\ngid=65400\\ngpus=/dev/nvidia0\\n' >/run/gpu-audit/allocations/7.1
          """);
      Expect.healthy(lab.scan(), "declared:7.1");
      lab.sh("chmod o+w /dev/nvidia1");
      Expect.only(lab.scan(), Status.CRITICAL, "gpu-leak no-policy declared:7.1");
    }
  }

  @Test
  void aRecordThatIsWrongOrNotRootsProvesNothing() {
    try (Lab lab = Lab.start(Lab.Layout.V2)) {
      lab.sh("gpus 0 1; deny /jobs/a 195:1; process_in /jobs/a daemon; declare_job a 0");
      assertThat(
              Expect.only(lab.scan(), Status.UNKNOWN, "unverified bad-record declared:a").message())
          .contains("/run/gpu-audit/allocations/a: ", "bare number 0");
      lab.keep("declared-v2-bad-record");
      for (String change :
          List.of(
              "chown vision allocations/a", "chmod g+w allocations/a", "chmod 777 allocations")) {
        lab.sh("rm -r /run/gpu-audit; declare_job a /dev/nvidia0; cd /run/gpu-audit; " + change);
        assertThat(Expect.only(lab.scan(), Status.UNKNOWN, "unverified bad-record").message())
            .contains("not trusted");
      }
    }
  }

  @OnV1AndV2
  void aMissingNodeIsNotIsolation(Lab.Layout layout) {
    try (Lab lab = Lab.start(layout)) {
      lab.sh(
          """
          gpus 0 1 2
          rm /dev/nvidia[12]
          deny /jobs/a 195:1
          process_in /jobs/a vision
          declare_job a /dev/nvidia0
          """);
      assertThat(
              Expect.only(lab.scan(), Status.CRITICAL, "gpu-leak partial-policy declared:a")
                  .nodes())
          .containsExactly("/dev/nvidia2");
      assertThat(lab.sh("ls /dev/nvidia[0-9]")).isEqualTo("/dev/nvidia0");
    }
  }

  @Test
  void onAHybridHostBothHierarchiesApply() {
    try (Lab lab = Lab.start(Lab.Layout.HYBRID)) {
      lab.sh(
          """
          gpus 0 1 2; deny /jobs/a 195:1; declare_job a /dev/nvidia0
          mkdir /sys/fs/cgroup/devices/other; echo 'c 195:2 rwm' >/sys/fs/cgroup/devices/other/devices.deny
          process_in /jobs/a vision >/sys/fs/cgroup/devices/other/cgroup.procs
          """);
      Expect.healthy(lab.scan(), "declared:a");
      lab.sh("echo 1 >$CGROUPS/jobs/cgroup.freeze");
      Expect.healthy(lab.scan(), "declared:a");
      lab.sh("echo 0 >$CGROUPS/jobs/cgroup.freeze");

      // Inside a cgroup namespace, with the mounts still showing everything above it.
      Expect.healthy(
          lab.report(
              """
              mkdir -p $CGROUPS/jobs/a/inner
              declare_job a /dev/nvidia0 && sed -i s,/jobs/a,/a, /run/gpu-audit/allocations/a
              echo $$ >$CGROUPS/jobs/cgroup.procs
              unshare -C gpu-audit scan --format json
              """),
          "declared:a");
      lab.sh("declare_job a /dev/nvidia0");

      String withoutV1 =
          "unshare -m sh -c 'umount /sys/fs/cgroup/devices; exec gpu-audit scan --format json'";
      assertThat(
              Expect.only(
                      lab.report(withoutV1), Status.UNKNOWN, "unverified reach-unknown declared:a")
                  .nodes())
          .containsExactly("/dev/nvidia2");
      // From the same hidden cgroup the probe is refused what the visible policy allows.
      Finding mismatch =
          Expect.only(
              lab.report("echo $$ >/sys/fs/cgroup/devices/other/cgroup.procs; " + withoutV1),
              Status.WARNING,
              "policy-mismatch kernel-denies declared:a");
      assertThat(mismatch.nodes()).containsExactly("/dev/nvidia2");
      lab.keepUnder(
          "echo $$ >/sys/fs/cgroup/devices/other/cgroup.procs; unshare -m sh -c 'umount"
              + " /sys/fs/cgroup/devices; exec \"$@\"' sh",
          "declared-hybrid-policy-mismatch");
    }
  }

  @Test
  void aProgramLowerDownMayReplaceTheJobs() {
    try (Lab lab = Lab.start(Lab.Layout.V2)) {
      lab.sh(
          """
          gpus 0 1 2; deny_by_program /jobs/a 1 195:1 195:2; deny_by_program /jobs/a/own 0 195:2
          process_in /jobs/a vision; process_in /jobs/a/own vision; declare_job a /dev/nvidia0
          """);
      for (String mode : List.of("open", "none")) {
        assertThat(
                Expect.only(
                        lab.scan("--probe", mode),
                        Status.CRITICAL,
                        "gpu-leak partial-policy declared:a")
                    .nodes())
            .containsExactly("/dev/nvidia1");
      }
      assertThat(lab.run("gpu-audit explain /jobs/a/own").out())
          .contains("flags override, replaced by one below", "flags none, applies");
    }
  }

  @Test
  void holdersCannotHideAndDeadMountsCannotBlock() {
    try (Lab lab = Lab.start(Lab.Layout.V2)) {
      lab.sh(
          """
          gpus 0 1; holdable /dev/nvidia1 7; deny /jobs/a 1:7; process_in /jobs/a vision; declare_job a /dev/nvidia0
          mknod /dev/fuse c 10 229; mkdir /run/dead
          /lab/odd-descriptors /dev/nvidia1 /run/dead /dev/fuse >/tmp/odd &
          await test -s /tmp/odd; echo $! >$CGROUPS/jobs/a/cgroup.procs
          if timeout -s KILL 0.3 stat /run/dead/; then false; fi
          """);
      Expect.healthy(lab.scan(), "declared:a");
      lab.sh(
          "setpriv --reuid speech /lab/outliving-thread /dev/nvidia1 & await grep -q zombie"
              + " /proc/$!/status");
      Expect.only(lab.scan(), Status.CRITICAL, "foreign-holder unknown-origin");
    }
  }

  @Test
  void aProbeThatIsKilledOrFrozenNeverMeansIsolated() {
    try (Lab lab = Lab.start(Lab.Layout.V2)) {
      lab.sh(
          """
          gpus 0 1
          deny /jobs/a 195:1
          declare_job a /dev/nvidia0
          process_in /jobs/a vision >/tmp/job
          """);
      // Frozen behind the audit's back: it sees "not frozen" in both files, and goes in.
      lab.sh(
          """
          echo 1 >$CGROUPS/jobs/a/cgroup.freeze
          echo 0 >/tmp/no
          for file in freeze events; do mount --bind /tmp/no $CGROUPS/jobs/a/cgroup.$file; done
          """);
      Report report = lab.scan();
      assertThat(Expect.only(report, Status.UNKNOWN, "unverified probe-lost declared:a").message())
          .contains("did not answer in time");
      assertThat(lab.sh("cat $CGROUPS/jobs/a/cgroup.procs")).isEqualTo(lab.sh("cat /tmp/job"));

      // While it is stuck there, the job's owner can't touch it, and it ends with the JVM.
      lab.sh(
          """
          gpu-audit scan >/dev/null & jvm=$!
          await sh -c "grep -vxf /tmp/job $CGROUPS/jobs/a/cgroup.procs >/tmp/probe"
          if run_as vision kill -KILL $(</tmp/probe); then false; fi
          kill -KILL $jvm
          await sh -c '! pgrep gpu-audit-probe'
          cmp /tmp/job $CGROUPS/jobs/a/cgroup.procs
          """);
    }
  }

  @Test
  void theInventoryNamesWhatTheDriverHides() {
    try (Lab lab = Lab.start(Lab.Layout.V2)) {
      lab.sh(
          """
          gpus 2 0 1; mig 0 7 13; on_bus 0000:40:00.0 0x10de; on_bus 0000:41:00.0 0x10de
          ln -s ../../drivers/vfio-pci /sys/bus/pci/devices/0000:41:00.0/driver
          sed -i 's/Excluded:.*/Excluded:\\t Yes/' $NVIDIA/gpus/0000:12:00.0/information
          """);
      Report report = lab.scan();
      assertThat(Expect.only(report, Status.UNKNOWN, "unverified gpu-unavailable").gpus())
          .containsExactly("0000:40:00.0");
      assertThat(report.evidence().inventory().gpus())
          .extracting(Gpu::id, Gpu::ownNode)
          .containsExactly(
              tuple("0000:10:00.0", "/dev/nvidia2"),
              tuple("0000:11:00.0/7/0", "/dev/nvidia-caps/nvidia-cap67"),
              tuple("0000:11:00.0/13/0", "/dev/nvidia-caps/nvidia-cap121"));
      String listed =
          lab.sh(
              """
              printf '#!/bin/sh\\nsleep 600' >/usr/bin/nvidia-smi
              chmod +x /usr/bin/nvidia-smi
              run_as vision timeout 9 gpu-audit devices --timeout 5
              """);
      Expect.fitsATerminal(listed);
      assertThat(Expect.flat(listed))
          .contains(
              "2 GPUs with 2 MIG instances, driver NVIDIA 535.216.03",
              "0000:12:00.0: excluded",
              "0000:41:00.0: bound to vfio-pci");
    }
  }

  @Test
  void withNoSchedulerOnlyAnUnusedNodeIsOk() {
    try (Lab lab = Lab.start(Lab.Layout.V2)) {
      lab.sh(
          """
          slurm_gpus 0
          sed -i /Constrain/d /etc/slurm/cgroup.conf
          holdable /dev/nvidia0 7
          process_in /login vision
          """);
      Expect.healthy(lab.scan());
      lab.sh("process_in /login vision 'exec 3</dev/nvidia0'");
      Expect.only(lab.scan(), Status.UNKNOWN, "unverified no-scheduler");
    }
  }
}
