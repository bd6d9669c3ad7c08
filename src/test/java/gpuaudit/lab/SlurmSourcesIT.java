package gpuaudit.lab;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.lab.ReportJson.Finding;
import gpuaudit.model.finding.Status;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Slurm's own paths, counts and log, and fixes that list only what the node lacks. */
class SlurmSourcesIT {
  @Test
  void aSlurmThatWasBuiltWithAnotherSysconfdirIsAskedWhereItsFileIs() {
    try (Lab lab = Lab.withSlurm(Lab.Layout.V2)) {
      lab.sh(
          """
          slurm_gpus 0 1; mv /etc/slurm /srv/slurm
          sed -i 's|/etc/slurm/slurm.conf|/srv/slurm/slurm.conf|g' $(grep -l /etc/slurm/slurm.conf /usr/lib/*/slurm-wlm/*.so)
          slurm_start; submit vision --gres=gpu:1
          """);
      Expect.healthy(lab.scan(), "slurm:1");
      Expect.healthy(
          lab.report("SLURM_CONF=/srv/slurm/slurm.conf gpu-audit scan --format json"), "slurm:1");

      lab.sh("strip_policy $(job_cgroup 1)");
      Expect.only(lab.scan(), Status.CRITICAL, "gpu-leak policy-not-applied slurm:1");
    }
  }

  @Test
  void aCountOfBytesNeedsSixtyFourBits() {
    try (Lab lab = Lab.withSlurm(Lab.Layout.V2)) {
      lab.sh(
          """
          gpus 0 1
          printf 'Name=gpu File=/dev/nvidia[0-1]\\nName=scratch Type=nvme Count=3840000000000 Flags=CountOnly\\n' |
            slurm_conf gpu:2,scratch:nvme:3840000000000
          sed -i '/^GresTypes/s/$/,scratch/' /etc/slurm/slurm.conf
          slurm_start; submit vision --gres=gpu:1,scratch:nvme:20000000000
          """);
      Expect.healthy(lab.scan(), "slurm:1");
    }
  }

  @Test
  void aMigNodeThatTheControllerHasDrainedForItsCountIsNotOk() {
    try (Lab lab = SlurmRelease.V24_11.lab()) {
      lab.sh(
          """
          gpus 0; mig 0 1 2 3 | slurm_conf gpu:4
          sed -i /config_overrides/d /etc/slurm/slurm.conf; sed -i 's/CPUs=128/CPUs=1/' /etc/slurm/slurm.conf
          slurmctld_start; await sinfo; sed -i s/gpu:4/gpu:3/ /etc/slurm/slurm.conf
          STATES='inval|drain.*' slurmd_start
          """);
      assertThat(Expect.only(lab.scan(), Status.WARNING, "gpu-count mig-differs").message())
          .contains("3 < 4");

      lab.sh(
          """
          daemon_stop slurmd; daemon_stop slurmctld; rm -r /var/spool/slurmctld/*
          slurm_start
          """);
      Expect.healthy(lab.scan());
    }
  }

  @ParameterizedTest
  @EnumSource
  void aShardOfAnInstanceIsLockedOutOnlyByOldReleases(SlurmRelease release) {
    try (Lab lab = release.lab()) {
      lab.sh(
          """
          gpus 0; { mig 0 1 2; echo Name=shard Count=4; } | slurm_conf gpu:2,shard:4
          slurm_start; submit vision --gres=shard:1
          """);
      if (release == SlurmRelease.V22_05) {
        assertThat(lab.openedBy("1")).containsExactly("/dev/nvidia0");
        assertThat(lab.scan().findings())
            .extracting(Finding::cause)
            .contains("slurm-mig-shards")
            .doesNotContain("policy-denies");
      } else {
        Expect.healthy(lab.scan(), "slurm:1");
      }
    }
  }

  @Test
  void aPolicyThatSlurmdCouldNotLoadIsToldInItsOwnWords() {
    try (Lab lab = Lab.withSlurm(Lab.Layout.V2)) {
      lab.sh(
          "slurm_gpus 0 1; slurmctld_start; NO_BPF=yes slurmd_start; submit vision --gres=gpu:1");
      assertThat(lab.openedBy("1")).hasSize(2);
      Finding leak =
          Expect.only(lab.scan(), Status.CRITICAL, "gpu-leak policy-not-applied slurm:1");
      assertThat(leak.message()).contains("BPF load error");
      assertThat(leak.fix()).doesNotContain("Before Slurm");
      lab.keep("slurm-v2-bpf-load-error");

      lab.sh("cancel_all; slurm_restart; submit vision --gres=gpu:1");
      Expect.healthy(lab.scan(), "slurm:2");
    }
  }

  @Test
  void theFixForALoginHasOnlyTheStepsThatAreLeft() {
    try (Lab lab = Lab.withSlurm(Lab.Layout.V2)) {
      lab.sh(
          """
          slurm_gpus 0 1; slurm_start
          printf 'account required pam_slurm_adopt.so\\n@include lab-session\\n' >/etc/pam.d/sshd
          echo '-session optional pam_systemd.so' >/etc/pam.d/lab-session
          process_in /user.slice/user-4001.slice/session-1.scope vision
          """);
      String login = "outside-job ssh-not-adopted";
      assertThat(Expect.only(lab.scan(), Status.WARNING, login).fix())
          .contains("pam_systemd", "PrologFlags")
          .doesNotContain("pam_slurm_adopt");

      lab.sh(
          "sed -i 's/^/#/' /etc/pam.d/lab-session; echo PrologFlags=contain"
              + " >>/etc/slurm/slurm.conf");
      assertThat(Expect.only(lab.scan(), Status.WARNING, login).fix())
          .startsWith("End the process.")
          .doesNotContain("pam_systemd", "PrologFlags");
    }
  }
}
