package gpuaudit.lab;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.lab.ReportJson.Finding;
import gpuaudit.lab.ReportJson.JobResult;
import gpuaudit.lab.ReportJson.Report;
import gpuaudit.model.finding.Status;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** The ways round a correct cgroup: holders, processes outside jobs, side doors. */
class EscapesIT {
  private static final String SESSION = "/user.slice/user-4001.slice/session-3.scope";

  @OnV1AndV2
  void usersOutsideJobsAreFoundAndStaffAndServicesAreNot(Lab.Layout layout) {
    try (Lab lab = Lab.withSlurm(layout, "sudo")) {
      lab.sh(
          """
          slurm_gpus 0 1; holdable /dev/nvidia0 7; holdable /dev/nvidia1 5; rm /dev/zero; slurm_start; submit vision --gres=gpu:1
          hold='exec 3</dev/nvidia0 4</dev/nvidia1'
          process_in /system.slice/nvidia-dcgm.service root "$hold"
                    process_in /elsewhere daemon "$hold"
          process_in /user.slice/user-4001.slice/user@4001.service/init.scope vision
          cp /bin/bash /usr/bin/nvidia-cuda-mps-control; cp /bin/sleep /usr/bin/nvidia-cuda-mps-server
          nvidia-cuda-mps-control -c 'setpriv --reuid speech nvidia-cuda-mps-server 600 3</dev/nvidia1; :' &
          await pgrep -u speech nvidia-cuda-mps
          echo 'operator1 ALL=(root) NOPASSWD: ALL' >/etc/sudoers.d/lab
          mkdir -p $CGROUPS/user.slice/user-4003.slice/session-9.scope
          """);
      Expect.healthy(lab.scan(), "slurm:1");
      Expect.healthy(
          lab.report(
              """
              echo $$ >$CGROUPS/user.slice/user-4003.slice/session-9.scope/cgroup.procs
              run_as operator1 bash -c 'sudo gpu-audit scan --format json; exit $?'
              """),
          "slurm:1");

      String shell =
          lab.sh(
              "process_in "
                  + SESSION
                  + " vision '/lab/try-open /dev/nvidia[0-9] >/tmp/truth.shell'");
      String other = lab.sh("process_in " + SESSION + " vision");
      Finding login = Expect.only(lab.scan(), Status.WARNING, "outside-job ssh-not-adopted");
      lab.keepOn(Lab.Layout.V2, "slurm-v2-ssh-not-adopted");
      assertThat(login.pids()).containsExactly(Integer.valueOf(shell), Integer.valueOf(other));
      assertThat(login.nodes()).containsExactlyElementsOf(lab.openedBy("shell"));
      assertThat(Expect.flat(lab.run("gpu-audit explain " + shell + " 1").out()))
          .contains(
              "None: it is outside every job.",
              "GPU 1: not given, CAN OPEN",
              "outside-job (ssh-not-adopted)");
      Expect.healthy(lab.scan("--exempt-user vision"), "slurm:1");
      Expect.healthy(lab.scan("--exempt-group 4001"), "slurm:1");

      // A user may name cgroups under their own systemd as they like, which makes no job of them.
      lab.sh(
          """
          own=/user.slice/user-4002.slice/user@4002.service
          process_in $own/app.slice/slurmstepd.scope/job_1/step_batch/slurm speech; chown -R speech $CGROUPS$own
          process_in /system.slice/slurmd.service speech
          process_in /system.slice/cron.service speech
          deny /user.slice/user-4002.slice/session-4.scope 1:7 1:5; process_in /user.slice/user-4002.slice/session-4.scope speech
          """);
      Expect.findings(
          lab.scan("--exempt-user vision"),
          Status.WARNING,
          "outside-job user-systemd",
          "outside-job left-over",
          "outside-job cron");
    }
  }

  @OnV1AndV2
  void aWorkerLeftFromACancelledJobHoldsAnotherJobsGpu(Lab.Layout layout) {
    try (Lab lab = Lab.withSlurm(layout)) {
      lab.sh(
          """
          slurm_gpus 0 1; holdable /dev/nvidia0 7
          sed -i 's|proctrack/cgroup|proctrack/linuxproc|' /etc/slurm/slurm.conf; slurm_start
          FIRST='(setsid sleep 600 3</dev/nvidia0 & echo $! >/tmp/worker)' submit vision --gres=gpu:1
          # It has escaped Slurm's tracking, as a worker started over ssh would.
          mkdir -p $CGROUPS/system.slice/slurmd.service; cat /tmp/worker >$CGROUPS/system.slice/slurmd.service/cgroup.procs
          cancel_all; submit speech --gres=gpu:1
          """);
      Finding finding = Expect.only(lab.scan(), Status.CRITICAL, "foreign-holder left-over");
      lab.keepOn(Lab.Layout.V1, "slurm-v1-left-over-holder");
      String worker = lab.sh("cat /tmp/worker");
      assertThat(finding.pids()).containsExactly(Integer.valueOf(worker));
      assertThat(finding.nodes()).containsExactly("/dev/nvidia0");
      assertThat(finding.exposes()).containsExactly("slurm:2");
      assertThat(Expect.flat(lab.sh("gpu-audit who --job 2 0")))
          .contains(
              "GPU 0 0000:10:00.0, /dev/nvidia0, the job's own GPU 0",
              "given to job 2 (speech)",
              "pid " + worker + " (sleep), user vision, OUTSIDE every job, running since 20",
              "could open vision, outside every job");
    }
  }

  @OnV1AndV2
  void aDescriptorOutlivesTheRule(Lab.Layout layout) {
    try (Lab lab = Lab.withSlurm(layout)) {
      String pid =
          lab.sh(
              """
              { slurm_gpus 0 1; holdable /dev/nvidia0 7; slurm_start; submit speech --gres=gpu:1; submit vision --gres=gpu:1; } >/dev/null
              mknod -m 666 /dev/innocent c 1 7
              pid=$(process_in /early vision 'exec 3</dev/innocent')
              echo $pid | tee $(find $(job_cgroup 2) -path '*task_0/cgroup.procs')
              """);
      Report report = lab.scan();
      Finding finding =
          Expect.only(report, Status.CRITICAL, "foreign-holder opened-before-policy slurm:2");
      assertThat(finding.pids()).containsExactly(Integer.valueOf(pid));
      assertThat(finding.gpus()).containsExactly("0000:10:00.0");
      assertThat(lab.openedBy("2")).containsExactly("/dev/nvidia1");
      assertThat(report.jobs().get(1).verdict()).isEqualTo(JobResult.Verdict.LEAKING);
      assertThat(Expect.flat(lab.sh("gpu-audit who --job 2 0")))
          .startsWith("GPU 1 0000:11:00.0, /dev/nvidia1, the job's own GPU 0");
    }
  }

  @Test
  void rulesRewrittenUnderAJobLockItOut() {
    try (Lab lab = Lab.withSlurm(Lab.Layout.V1)) {
      lab.sh(
          """
          slurm_gpus 0 1; slurm_start; submit vision --gres=gpu:1
          leaf=$(find $(job_cgroup 1) -name task_0)
          echo a >$leaf/devices.deny; echo 'c 195:0 m' >$leaf/devices.allow; echo 'c 1:* rw' >$leaf/devices.allow
          """);
      Finding finding = Expect.only(lab.scan(), Status.WARNING, "locked-out policy-denies slurm:1");
      lab.keep("slurm-v1-locked-out");
      assertThat(finding.nodes()).containsExactly("/dev/nvidia0", "/dev/nvidiactl");
      assertThat(finding.evidence()).contains("policy: no line of devices.list allows rw");

      // A child can't have more than its parent, so the wildcard needs a parent that denies
      // nothing.
      lab.sh(
          """
          strip_policy $(job_cgroup 1)
          leaf=$(find $(job_cgroup 1) -name task_0)
          echo a >$leaf/devices.deny
          echo 'c 195:* m' >$leaf/devices.allow
          """);
      Expect.only(lab.scan(), Status.WARNING, "locked-out policy-denies slurm:1");
      Expect.only(lab.scan("--probe none"), Status.WARNING, "locked-out policy-denies slurm:1");
    }
  }

  @Test
  void ofTwoStackedProgramsTheUpperDenies() {
    try (Lab lab = Lab.withSlurm(Lab.Layout.V2)) {
      lab.sh(
          """
          slurm_gpus 0 1
          deny_by_program /system.slice 2 195:0
          slurm_start
          submit vision --gres=gpu:1
          """);
      assertThat(lab.openedBy("1")).isEmpty();
      assertThat(
              Expect.only(lab.scan(), Status.WARNING, "locked-out policy-denies slurm:1").nodes())
          .containsExactly("/dev/nvidia0");
      Lab.Run explained = lab.run("gpu-audit explain 1 0 --disassemble");
      assertThat(explained.exitCode()).isEqualTo(1);
      Expect.fitsATerminal(explained.out());
      assertThat(Expect.flat(explained.out()))
          .contains(
              "(Slurm_Cgroup_v2), flags override, applies allow c 195:0 rwm /dev/nvidia0",
              "GPU 0: given, denied",
              "(lab) on /system.slice: deny a 195:0 rwm probe: open() was denied by the cgroup"
                  + " (EPERM)",
              "if w4 != 195 goto 6");
    }
  }

  @OnV1AndV2
  void renderNodesAreSideDoorsPairedThroughSysfs(Lab.Layout layout) {
    try (Lab lab = Lab.withSlurm(layout)) {
      lab.sh(
          """
          slurm_gpus 0 1
          on_bus 0000:03:00.0 0x1a03; drm_node card0 0 0000:03:00.0
          drm_node renderD128 128 0000:11:00.0; drm_node renderD129 129 0000:10:00.0
          slurm_start; submit vision --gres=gpu:1
          """);
      Finding finding = Expect.only(lab.scan(), Status.OK, "side-door drm-node-open slurm:1");
      assertThat(finding.nodes()).containsExactly("/dev/dri/renderD128");
      assertThat(finding.gpus()).containsExactly("0000:11:00.0");
    }
  }

  @OnV1AndV2
  void onAMigNodeTheSharedParentAndRootsSshdAreFineButTheConfigCapabilityIsNot(Lab.Layout layout) {
    try (Lab lab = Lab.withSlurm(layout)) {
      lab.sh(
          """
          gpus 0; mig 0 3 4 | slurm_conf gpu:2; holdable /dev/nvidia0 7
          echo PrologFlags=contain >>/etc/slurm/slurm.conf; slurm_start
          for user in vision speech; do FIRST='exec 3</dev/nvidia0' submit $user --gres=gpu:1; done
          cp /bin/sleep /tmp/sshd; /tmp/sshd 600 &
          echo $! >$(find $(job_cgroup 1) -path '*step_extern*/cgroup.procs' | grep -v slurm/ | sort | tail -1)
          """);
      Expect.healthy(lab.scan(), "slurm:1", "slurm:2");
      lab.keepOn(Lab.Layout.V2, "slurm-v2-healthy");
      assertThat(Expect.flat(lab.sh("gpu-audit who 0/4/0")))
          .contains("given to job 2 (speech)", "user speech")
          .doesNotContain("vision");

      lab.sh(
          """
          chmod 444 /dev/nvidia-caps/nvidia-cap1
          mkdir /dev/nvidia-caps-imex-channels
          mknod -m 666 /dev/nvidia-caps-imex-channels/channel0 c 507 0
          """);
      Expect.findings(
          lab.scan(),
          Status.CRITICAL,
          "mig-admin-leak mig-config-open slurm:1",
          "mig-admin-leak mig-config-open slurm:2",
          "side-door imex-channel-shared slurm:1",
          "side-door imex-channel-shared slurm:2");
      lab.keepOn(Lab.Layout.V1, "slurm-v1-mig-config-open");
    }
  }

  @OnV1AndV2
  void fileModesIsolateUnlessTheDriverResetsThem(Lab.Layout layout) {
    try (Lab lab = Lab.withSlurm(layout, "setfacl")) {
      lab.sh(
          """
          slurm_gpus 0 1 2
          sed -i /ConstrainDevices/d /etc/slurm/cgroup.conf
          chmod 600 /dev/nvidia[0-9]
          slurm_start
          """);
      Expect.only(lab.scan(), Status.WARNING, "permissions-reset modify-device-files");
      lab.sh(
          """
          chown vision /dev/nvidia0; chgrp speech /dev/nvidia1; chmod 660 /dev/nvidia1; setfacl -m u:operator1:rw /dev/nvidia2
          for user in vision speech operator1; do submit $user --gres=gpu:1; done
          """);
      Report report = lab.scan();
      Expect.findings(
          report,
          Status.WARNING,
          Stream.of(1, 2, 3)
              .map(job -> "permissions-reset modify-device-files slurm:" + job)
              .toArray(String[]::new));
      assertThat(report.findings().get(0).fix()).contains("NVreg_ModifyDeviceFiles=0");
      Expect.reachIs(report, "slurm:3", lab.openedBy("3"));

      lab.sh("sed -i 's/ModifyDeviceFiles: 1/ModifyDeviceFiles: 0/' $NVIDIA/params");
      Expect.healthy(lab.scan(), "slurm:1", "slurm:2", "slurm:3");
      lab.sh("setfacl -b /dev/nvidia2");
      Expect.only(lab.scan(), Status.WARNING, "locked-out file-mode-denies slurm:3");
    }
  }
}
