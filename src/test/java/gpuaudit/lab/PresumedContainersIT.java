package gpuaudit.lab;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.lab.ReportJson.Finding;
import gpuaudit.lab.ReportJson.Report;
import gpuaudit.model.finding.Status;
import org.junit.jupiter.api.Test;

/** Beside a scheduler, what excuses a container is never its name, and ends where it computes. */
class PresumedContainersIT {
  /** `on_gpu` starts a container that has GPU 0 and nvidia-uvm open, and prints its pid. */
  private static final String FUNCTIONS =
      """
      . /lab/driver.sh
      on_gpu() {
        docker run -d --network none --device /dev/nvidia0 --device /dev/nvidia-uvm --name "$@" lab \\
          sh -c "$CUDA; exec sleep 600" >/dev/null
        pid=$(docker inspect -f '{{.State.Pid}}' "$1"); await test -e "/proc/$pid/fd/4"; echo "$pid"
      }
      """;

  @Test
  void aRestartPolicyExcusesNeitherComputingNorAPerson() {
    try (Lab lab = Lab.start(Lab.Layout.V2, "dockerd", "busybox")) {
      lab.sh(
          FUNCTIONS
              + """
              gpus 0 1; cuda_driver; docker_start
              deny /jobs/a 195:1; process_in /jobs/a vision; declare_job a /dev/nvidia0
              on_gpu triton-17 --restart unless-stopped >/tmp/pid
              """);
      Expect.healthy(lab.scan(), "declared:a");

      lab.sh(FUNCTIONS + "listed $(cat /tmp/pid) C");
      Finding service = Expect.only(lab.scan(), Status.WARNING, "service-on-gpu site-container");
      lab.sh(
          FUNCTIONS
              + "docker rm -f triton-17; : >/tmp/listed; listed $(on_gpu triton-18 --restart"
              + " always) C");
      Expect.healthy(PrintedFix.scanAsExempted(lab, service), "declared:a");

      lab.sh(
          FUNCTIONS
              + """
              docker rm -f triton-18; : >/tmp/listed
              on_gpu dashboard --restart unless-stopped --user 4002; on_gpu onnx-exporter
              """);
      Report strays = lab.scan();
      Expect.findings(
          strays, Status.CRITICAL, "foreign-holder container", "foreign-holder container");
      lab.keep("declared-v2-stray-containers");
      Expect.healthy(
          PrintedFix.scanAsExempted(lab, strays.findings().toArray(Finding[]::new)), "declared:a");
    }
  }

  @Test
  void aPrologsContainerIsPartOfAJobThatHasTheWholeNode() {
    try (Lab lab = Lab.withSlurm(Lab.Layout.V2, "dockerd", "busybox")) {
      lab.sh(
          FUNCTIONS
              + """
              slurm_gpus 0 1; cuda_driver; docker_start
              { echo '#!/bin/bash'; echo 'export PATH=/usr/bin; . /lab/node.sh'; declare -f on_gpu; echo '. /lab/driver.sh'
                echo 'listed $(on_gpu datapath-$SLURM_JOB_ID) C; await test -e /tmp/go'; } >/lab/prolog
              chmod +x /lab/prolog; echo Prolog=/lab/prolog >>/etc/slurm/slurm.conf
              slurm_start; submit vision --gres=gpu:2 --exclusive >/dev/null 2>&1 &
              await test -s /tmp/listed
              """);
      Expect.findings(lab.scan(), Status.OK);

      lab.sh("touch /tmp/go; await test -s /tmp/truth.1");
      Expect.healthy(lab.scan(), "slurm:1");
      lab.keep("slurm-v2-prolog-container");

      lab.sh(FUNCTIONS + "on_gpu later >/tmp/pid");
      Expect.healthy(lab.scan(), "slurm:1");
      lab.sh(FUNCTIONS + "listed $(cat /tmp/pid) C");
      Expect.only(lab.scan(), Status.WARNING, "service-on-gpu site-container");

      lab.sh("docker rm -f later; cancel_all; sleep 1; submit vision --gres=gpu:2 --exclusive");
      assertThat(Expect.only(lab.scan(), Status.CRITICAL, "foreign-holder container").message())
          .contains("datapath-1");
    }
  }
}
