package gpuaudit.lab;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.model.finding.Status;
import org.junit.jupiter.api.Test;

/** What Slurm's files, its controller and our cache say is not always what is so on the node. */
class SlurmStateIT {
  private static final String CHECK = "gpu-audit check --format json";

  @Test
  void aCachedAnswerEndsWithItsSlurmstepd() {
    try (Lab lab = Lab.withSlurm(Lab.Layout.V2)) {
      lab.sh(
          """
          slurm_gpus 0 1; holdable /dev/nvidia0 7; printf 'KillWait=1\\nUnkillableStepTimeout=1\\n' >>/etc/slurm/slurm.conf
          slurm_start; FIRST='exec 3</dev/nvidia0' submit vision --gres=gpu:1
          """);
      Expect.healthy(lab.report(CHECK), "slurm:1");
      lab.sh("kill -KILL $(pgrep -f 'slurmstepd: .1.batch')");
      Expect.healthy(lab.report(CHECK), "slurm:1");

      lab.sh("scancel 1; sleep 3.1");
      Expect.only(lab.report(CHECK), Status.CRITICAL, "foreign-holder left-over");
      Expect.only(lab.scan(), Status.CRITICAL, "foreign-holder left-over");
    }
  }

  @Test
  void aJobThatIsRequeuedWhileSlurmdIsDownIsLeftOverInTheEnd() {
    try (Lab lab = Lab.withSlurm(Lab.Layout.V2)) {
      lab.sh(
          """
          slurm_gpus 0 1
          slurm_start
          submit vision --gres=gpu:1
          daemon_stop slurmd
          scontrol requeue 1
          scontrol show job 1 | grep COMPLETING
          """);
      Expect.healthy(lab.scan());

      lab.sh("printf 'KillWait=1\\nUnkillableStepTimeout=1\\n' >>/etc/slurm/slurm.conf; sleep 3.1");
      Expect.only(lab.scan(), Status.WARNING, "outside-job left-over");
    }
  }

  @Test
  void aSettingThatSlurmdHasNotLoadedIsNoFix() {
    try (Lab lab = Lab.withSlurm(Lab.Layout.V2)) {
      lab.sh(
          """
          slurm_gpus 0 1
          sed -i /ConstrainDevices/d /etc/slurm/cgroup.conf
          slurm_start
          sleep 0.1
          echo ConstrainDevices=yes >>/etc/slurm/cgroup.conf
          """);
      Expect.only(lab.scan(), Status.WARNING, "misconfigured slurm-config-not-loaded");

      lab.sh("submit vision --gres=gpu:1");
      assertThat(
              Expect.only(lab.scan(), Status.CRITICAL, "gpu-leak slurm-config-not-loaded slurm:1")
                  .fix())
          .startsWith("Restart slurmd");

      lab.sh("cancel_all; daemon_stop slurmd; slurmd_start");
      Expect.healthy(lab.scan());
      lab.sh("submit vision --gres=gpu:1; touch /etc/slurm/*");
      Expect.healthy(lab.scan(), "slurm:2");
    }
  }

  @Test
  void aChangedFileIsNoDoubtOnceAJobOfThisSlurmdWasVerified() {
    try (Lab lab = Lab.withSlurm(Lab.Layout.V2)) {
      lab.sh("slurm_gpus 0 1; slurm_start; sleep 0.1; echo '# Reviewed.' >>/etc/slurm/cgroup.conf");
      Expect.only(lab.scan(), Status.WARNING, "misconfigured slurm-config-not-loaded");

      lab.sh("submit vision --gres=gpu:1");
      Expect.healthy(lab.scan(), "slurm:1");
      lab.sh("cancel_all");
      Expect.healthy(lab.scan());

      // That job says nothing of the next slurmd.
      lab.sh(
          """
          daemon_stop slurmd; sed -i /ConstrainDevices/d /etc/slurm/cgroup.conf; slurmd_start
          sleep 0.1; echo ConstrainDevices=yes >>/etc/slurm/cgroup.conf
          """);
      Expect.only(lab.scan(), Status.WARNING, "misconfigured slurm-config-not-loaded");
    }
  }

  @Test
  void aMapInDoubtIsNeitherALeakNorAPass() {
    try (Lab lab = Lab.withSlurm(Lab.Layout.V2)) {
      lab.sh(
          """
          gpus 0 1; printf 'Name=gpu Type=%s File=/dev/nvidia%s\\n' a 0 b 1 | slurm_conf gpu:a:1,gpu:b:1; cp -a /etc/slurm /tmp
          slurm_start; submit vision --gres=gpu:a:1; submit speech --gres=gpu:b:1
          sed -i s/gpu:a:1,gpu:b:1/gpu:b:1,gpu:a:1/ /etc/slurm/slurm.conf
          """);
      String[] doubts = {
        "unverified allocation-in-doubt slurm:1", "unverified allocation-in-doubt slurm:2"
      };
      Expect.findings(lab.scan(), Status.UNKNOWN, doubts);
      lab.keep("slurm-v2-map-in-doubt");

      lab.sh("cp -a /tmp/slurm/slurm.conf /etc/slurm");
      Expect.healthy(lab.scan(), "slurm:1", "slurm:2");

      lab.sh(
          """
          sed -i y/01/10/ /etc/slurm/gres.conf
          touch -r /tmp/slurm/gres.conf /etc/slurm/gres.conf
          """);
      Expect.findings(lab.scan(), Status.UNKNOWN, doubts);
    }
  }

  @Test
  void touchingTheFilesDoesNotExcuseAJobOnTheWrongGpu() {
    try (Lab lab = Lab.withSlurm(Lab.Layout.V2)) {
      lab.sh(
          """
          slurm_gpus 0 1
          slurm_start
          submit vision --gres=gpu:1
          strip_policy $(job_cgroup 1)
          job=$(job_cgroup 1)
          deny ${job#$CGROUPS} 195:0
          """);
      assertThat(lab.scan().status()).isEqualTo(Status.CRITICAL);

      lab.sh("touch /etc/slurm/gres.conf");
      Expect.only(lab.scan(), Status.UNKNOWN, "unverified allocation-in-doubt slurm:1");
    }
  }

  @Test
  void jobsAreFoundAsSlurmNamesThem() {
    try (Lab lab = Lab.withSlurm(Lab.Layout.V2)) {
      lab.sh(
          """
          slurm_gpus 0 1 2 3; slurm_start; FIRST='srun sleep 600 &' submit vision --gres=gpu:1; await pgrep -f 'slurmstepd: .1.0'
          submit vision --array=6-7 --gres=gpu:1; await test -e /tmp/truth.3; run_as speech salloc --no-shell --gres=gpu:1
          """);
      Expect.healthy(lab.scan("--job 1.0"), "slurm:1");
      Expect.healthy(lab.scan("--job 2_6"), "slurm:3");
      Expect.healthy(lab.scan("--job 2"), "slurm:2", "slurm:3");
      assertThat(Expect.flat(lab.sh("gpu-audit who")))
          .contains("given to job 2_6 (vision)", "given to job 4 (speech)")
          .doesNotContain("given to nobody");
    }
  }
}
