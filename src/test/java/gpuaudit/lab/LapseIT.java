package gpuaudit.lab;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.lab.ReportJson.Finding;
import gpuaudit.lab.ReportJson.Report;
import gpuaudit.model.finding.Status;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Jobs and processes that seem to be starting, ending or gone. */
class LapseIT {
  /** The first `quoted` text in a fix that starts so. */
  private static String quoted(Finding finding, String start) {
    return Pattern.compile("`(" + Pattern.quote(start) + "[^`]*)`")
        .matcher(finding.fix())
        .results()
        .map(found -> found.group(1))
        .findFirst()
        .orElseThrow(() -> new AssertionError(finding.fix()));
  }

  @Test
  void openClusterSchedulersScopesAreJudged() {
    try (Lab lab = Lab.start(Lab.Layout.V2)) {
      lab.sh(
          """
          gpus 0 1 2; ocs_start
          ocs_job 21.1 vision ocs6444.21.scope 0
          ocs_job 22.3 speech ocs6444.22.3.scope
          """);
      Report open = lab.scan();
      Expect.findings(
          open,
          Status.CRITICAL,
          "gpu-leak gridengine-no-isolation gridengine:21.1",
          "gpu-leak gridengine-no-isolation gridengine:22.3");
      Expect.reachIs(open, "gridengine:21.1", lab.openedBy("21.1"));
      Finding leak = open.findings().get(0);
      assertThat(leak.fix()).doesNotContain("chgrp");

      String withGpu = quoted(leak, "devices_allow=/dev/nvidia0");
      lab.sh(
          """
          ocs_end 21.1; ocs_end 22.3; echo 'shepherd_cmd /lab/wrapper' >/lab/ocs/qconf-sconf
          CONFIG='%s' ocs_job 23.1 vision ocs6444.23.scope 0
          CONFIG='%s' ocs_job 24.3 speech ocs6444.24.3.scope
          export CONFIG='%s'
          ocs_job 25.1 speech ocs6444-jobs-25.slice/ocs6444.25.master.scope 1
          ocs_job 25.1/1.gpu01 speech ocs6444-jobs-25.slice/ocs6444.25-1.gpu01.scope 1
          """
              .formatted(
                  withGpu,
                  quoted(leak, "devices_allow=/dev/null"),
                  withGpu.replace("nvidia0", "nvidia1")));
      Report confined = lab.scan();
      Expect.healthy(confined, "gridengine:23.1", "gridengine:24.3", "gridengine:25.1");
      assertThat(lab.openedBy("23.1")).containsExactly("/dev/nvidia0");
      assertThat(lab.openedBy("24.3")).isEmpty();

      // The shipped wrapper leaves the list empty for a job with no GPU.
      lab.sh("CONFIG= ocs_job 26.1 vision ocs6444.26.scope");
      Expect.only(lab.scan(), Status.CRITICAL, "gpu-leak policy-not-applied gridengine:26.1");
    }
  }

  @Test
  void gridEnginesPrologAndEpilogAreNoLeak() {
    try (Lab lab = Lab.start(Lab.Layout.V2, "sge_qmaster", "sge_execd", "qsub")) {
      lab.sh(
          """
          gpus 0 1; sed -i 's/ModifyDeviceFiles: 1/ModifyDeviceFiles: 0/' $NVIDIA/params; sge_start chgrp
          for script in prolog epilog; do
            echo "touch /tmp/in-$script; until [ -e /tmp/leave-$script ]; do sleep 0.1; done" >>/lab/$script
          done
          sge_job vision gpu &
          await test -e /tmp/in-prolog
          """);
      Expect.healthy(lab.scan());

      lab.sh("touch /tmp/leave-prolog; await test -e /tmp/truth.1.1");
      Expect.healthy(lab.scan(), "gridengine:1.1");

      lab.sh("qdel 1; await test -e /tmp/in-epilog");
      Expect.healthy(lab.scan());
    }
  }

  @Test
  void aSlurmJobHandsDockerItsGpusAsAdvised() {
    try (Lab lab = Lab.withSlurm(Lab.Layout.V1, "dockerd", "busybox", "jq")) {
      lab.sh(
          """
          slurm_gpus 0 1 2; slurm_start
          cat >/usr/bin/nvidia-container-runtime-hook <<'SCRIPT'
          #!/bin/bash
          export PATH=/usr/bin
          read -r pid bundle < <(jq -r '"\\(.pid) \\(.bundle)"')
          for minor in $(jq -r '.process.env[]' $bundle/config.json | sed -nE 's/all$/0 1 2/; s/GPU-abc0000(.)[^,]*,?/\\1 /g; s/^NVIDIA_VISIBLE_DEVICES=//p'); do
            echo "c 195:$minor rw" >/sys/fs/cgroup/devices$(sed -n 's/.*:devices://p' /proc/$pid/cgroup)/devices.allow
          done
          SCRIPT
          cat >/lab/nvidia-smi <<'SCRIPT'
          #!/bin/bash
          /lab/try-open /dev/nvidia[0-9] | sed -nE 's|/dev/nvidia(.) 6 6 6|GPU-abc0000\\1-1111-2222-3333-444455556666|p'
          SCRIPT
          chmod +x /usr/bin/nvidia-container-runtime-hook /lab/nvidia-smi; docker_start
          echo 'docker run --gpus all "$@"' >/tmp/launch
          """);
      String job =
          """
          cancel_all; docker rm -f train; chmod 666 /var/run/docker.sock
          FIRST='PATH=/lab:$PATH bash /tmp/launch -d --network none --name train lab sleep 600' submit vision --gres=gpu:2
          chmod 660 /var/run/docker.sock; docker exec -u 0 train sh -c "$TRY_ALL" >/tmp/truth.train
          """;
      lab.sh(job);
      Finding stray = Expect.only(lab.scan(), Status.WARNING, "outside-job container");

      lab.sh(
          "cat >/tmp/launch <<'SCRIPT'\n"
              + quoted(stray, "docker run")
              + " \"$@\"\nSCRIPT\n"
              + job);
      assertThat(lab.openedBy("train")).containsExactly("/dev/nvidia0", "/dev/nvidia1");
      Expect.healthy(lab.scan(), "slurm:2");
    }
  }

  @Test
  @Tag("slow")
  void anHtCondorJobThatIsSlowToVacateIsJudgedInTheEnd() {
    try (Lab lab = Lab.onDebian13()) {
      lab.sh(
          """
          gpus 0 1; condor_inventory 0 1 | sed s/GPUs=/GPUS=/ |
            condor_start 'MACHINE_RESOURCE_NAMES = GPUS' 'WANT_VACATE = true' 'MachineMaxVacateTime = 600'
          FIRST='trap "" TERM; echo $NVIDIA_VISIBLE_DEVICES >/run/results/visible' condor_job vision 1
          """);
      Report running = lab.scan();
      Expect.healthy(running, "htcondor:1.0");
      // The variable that the advice about Docker has a job pass on.
      assertThat(lab.sh("cat /run/results/visible"))
          .isEqualTo("GPU-abc00000-1111-2222-3333-444455556666");

      lab.sh(
          """
          condor_vacate; await sh -c 'condor_status -af Activity | grep Vacating'
          strip_policy $CGROUPS/htcondor
          """);
      Expect.healthy(lab.scan());

      lab.sh("sleep 60");
      Expect.only(lab.scan(), Status.CRITICAL, "gpu-leak policy-not-applied htcondor:1.0");
    }
  }

  @Test
  void aProcessThatRootMayNotReadIsUnknownAndOneThatUsersMayNotIsNothing() {
    try (Lab lab = Lab.start(Lab.Layout.V2)) {
      String pid = lab.sh("gpus 0 1; declare_job 1 /dev/nvidia0; process_in /jobs/1 vision");
      lab.sh(
          "install -m 0 /dev/null /tmp/closed; mount --bind /tmp/closed /proc/" + pid + "/status");

      Report report =
          lab.report(
              "setpriv --bounding-set -dac_override,-dac_read_search gpu-audit scan --format json");
      assertThat(report.status()).as(report.text()).isEqualTo(Status.UNKNOWN);
      assertThat(report.findings()).hasSize(1);

      lab.sh("umount /proc/" + pid + "/status; mount -o remount,hidepid=1 /proc");
      assertThat(lab.sh("run_as speech gpu-audit devices")).contains("/dev/nvidia1");
      assertThat(lab.run("run_as speech gpu-audit self").err()).isEmpty();
      Expect.only(lab.scan(), Status.CRITICAL, "gpu-leak no-policy declared:1");
    }
  }
}
