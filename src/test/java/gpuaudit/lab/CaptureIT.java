package gpuaudit.lab;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.lab.ReportJson.Report;
import gpuaudit.model.finding.Status;
import java.io.IOException;
import org.junit.jupiter.api.Test;

/** What a site that sends a bundle relies on. {@link Lab#keep} checks that replays are faithful. */
class CaptureIT {
  private static final String CAPTURE = "gpu-audit capture --format json --output /tmp/node.zip ";
  private static final String REPLAY =
      "run_as speech gpu-audit scan --format json --replay /tmp/node.zip ";

  @Test
  void captureExitsAsScanDoesAndOnlyTheOwnerCanReadTheBundle() {
    try (Lab lab = Lab.start(Lab.Layout.V2)) {
      // Lab.report holds each exit code to its report's status.
      lab.sh("install -m 666 /dev/null /tmp/node.zip");
      Expect.only(lab.report(CAPTURE), Status.UNKNOWN, "unverified no-gpu");
      assertThat(lab.sh("stat -c '%a %U' /tmp/node.zip; rm /tmp/node.zip")).isEqualTo("600 root");

      lab.sh("gpus 0 1; deny /jobs/a 195:1; process_in /jobs/a vision; declare_job a /dev/nvidia0");
      Expect.healthy(lab.report("umask 0; " + CAPTURE), "declared:a");
      assertThat(lab.sh("stat -c '%a %U' /tmp/node.zip")).isEqualTo("600 root");
      Lab.Run refused = lab.run(REPLAY);
      assertThat(refused.exitCode()).isEqualTo(3);
      assertThat(refused.out() + refused.err()).contains("/tmp/node.zip", "Permission denied");

      lab.sh("deny /jobs/a 195:0");
      Expect.only(lab.report(CAPTURE), Status.WARNING, "locked-out policy-denies declared:a");

      lab.sh("strip_policy $CGROUPS/jobs/a");
      Lab.Run text = lab.run("gpu-audit capture --output /tmp/node.zip");
      assertThat(text.exitCode()).isEqualTo(2);
      assertThat(text.out())
          .startsWith(lab.run("gpu-audit scan").out().lines().findFirst().orElseThrow());
    }
  }

  @Test
  void anOrdinaryUserReplaysUnderAnotherConfig() {
    try (Lab lab = Lab.withSlurm(Lab.Layout.V2)) {
      lab.sh(
          """
          slurm_gpus 0 1; slurm_start; strip_policy "$(job_cgroup "$(submit speech --gres=gpu:1)")"
          process_in /user.slice/user-4001.slice/session-1.scope vision >/tmp/logins
          process_in /user.slice/user-4003.slice/session-2.scope operator1 >>/tmp/logins
          mkdir /etc/gpu-audit; cd /etc/gpu-audit
          echo 'exempt: {users: [operator1]}' >config.yaml
          echo 'format: 1' >nobody.yaml
          echo 'exempt: {users: [operator1], groups: [vision]}' >both.yaml
          echo 'waivers: [{rule: gpu-leak, user: speech, reason: a migration, expires: 2999-01-01}]' >waiver.yaml
          """);
      String leak = "gpu-leak policy-not-applied slurm:1";
      String login = "outside-job ssh-not-adopted";
      Report live = lab.report(CAPTURE);
      Expect.findings(live, Status.CRITICAL, leak, login);

      // Nothing of the node is left for a replay to read.
      lab.sh(
          """
          chown speech /tmp/node.zip; cancel_all; daemon_stop slurmd; daemon_stop slurmctld
          kill $(</tmp/logins); rm -r /etc/slurm /etc/gpu-audit/config.yaml /dev/nvidia* $NVIDIA
          """);
      assertThat(lab.report(REPLAY).findings()).isEqualTo(live.findings());
      String under = REPLAY + "--config /etc/gpu-audit/";
      Expect.findings(lab.report(under + "nobody.yaml"), Status.CRITICAL, leak, login, login);
      Expect.only(lab.report(under + "both.yaml"), Status.CRITICAL, leak);
      Report waived = lab.report(under + "waiver.yaml");
      Expect.findings(waived, Status.WARNING, leak, login, login);
      assertThat(Expect.about(waived, "slurm:1").waiver().reason()).isEqualTo("a migration");
    }
  }

  @Test
  void noSecretOfSlurmsOrAUsersIsInTheBundle() throws IOException {
    try (Lab lab = Lab.withSlurm(Lab.Layout.V2)) {
      lab.sh(
          """
          slurm_gpus 0 1; sed -i /^ConstrainDevices/d /etc/slurm/cgroup.conf
          printf '%s\\n' AccountingStoragePass=secret-password '# secret-comment' 'include site.conf' >>/etc/slurm/slurm.conf
          echo JobCompPass=secret-included >/etc/slurm/site.conf
          sed -i 's/^TaskPlugin.*/& # secret-beside-a-setting/' /etc/slurm/slurm.conf
          echo '# secret-in-gres' >>/etc/slurm/gres.conf; echo '# secret-in-cgroup' >>/etc/slurm/cgroup.conf
          sed -i '/^vision:/s/::/:secret-gecos:/' /etc/passwd; sed -i '/^vision:/s/:x:/:secret-hash:/' /etc/{passwd,group}
          slurmctld_start; TOKEN=secret-daemon-environment SLURM_KEY=secret-key slurmd_start -L /tmp/secret-daemon-argument
          printf '#!/bin/sh\\ntouch /tmp/started\\nsleep 600\\n' >/tmp/secret-script; cd /tmp
          TOKEN=secret-job-environment run_as vision sbatch --gres=gpu:1 -J train --comment secret-job-comment \\
            -o /tmp/secret-output secret-script --token secret-job-argument
          await test -e /tmp/started
          TOKEN=secret-login-environment process_in /user.slice/user-4002.slice/session-1.scope speech
          """);
      assertThat(
              lab.sh(
                  """
                  scontrol show job 1
                  getent passwd vision
                  cat /proc/$(</run/slurmd.pid)/{cmdline,environ}
                  """))
          .contains(
              "secret-job-comment",
              "secret-script",
              "secret-gecos",
              "secret-daemon-argument",
              "secret-key");
      holdsNoSecret(
          lab, "gpu-leak slurm-constrain-devices-off slurm:1", "outside-job ssh-not-adopted");
    }
  }

  @Test
  void noSecretOfAContainersIsInTheBundle() throws IOException {
    try (Lab lab = Lab.start(Lab.Layout.V2, "dockerd", "podman", "runc", "busybox")) {
      lab.sh(
          """
          gpus 0 1 2 3; TOKEN=secret-daemon-environment docker_start; podman_start
          secrets=(-e TOKEN=secret-environment -e NVIDIA_LICENSE=secret-licence --label token=secret-label --label secret-key=1
            -v /tmp:/secret-mount --workdir /secret-mount --entrypoint '')
          command=(sh -c 'sleep 600; echo secret-command')
          docker run -d --network none --name train --device /dev/nvidia0 --device-cgroup-rule 'c 195:3 rwm' "${secrets[@]}" lab "${command[@]}"
          podman run -d --pull never --network none --pids-limit=-1 --ulimit nofile=1024 --ulimit nproc=1024 \\
            --name serve --device /dev/nvidia1 --annotation token=secret-annotation "${secrets[@]}" localhost/lab "${command[@]}"
          """);
      for (String inspect : new String[] {"docker inspect train", "podman inspect serve"}) {
        assertThat(lab.sh(inspect))
            .contains("secret-environment", "secret-label", "secret-command");
      }
      Report replayed = holdsNoSecret(lab, "gpu-leak container-device-rule docker:train");
      assertThat(replayed.jobs())
          .extracting(job -> job.id())
          .containsExactlyInAnyOrder("docker:train", "podman:serve");
    }
  }

  /** The findings show that the audit did read the files and commands that hold the secrets. */
  private static Report holdsNoSecret(Lab lab, String... findings) throws IOException {
    Expect.findings(lab.report("TOKEN=secret-auditor " + CAPTURE), Status.CRITICAL, findings);
    SavedBundle bundle = new SavedBundle(lab, "/tmp/node.zip");
    assertThat(bundle.text().lines().filter(line -> line.contains("secret-"))).isEmpty();
    Report replayed = bundle.replay();
    Expect.findings(replayed, Status.CRITICAL, findings);
    return replayed;
  }
}
