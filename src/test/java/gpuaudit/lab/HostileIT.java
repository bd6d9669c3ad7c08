package gpuaudit.lab;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.model.finding.Status;
import org.junit.jupiter.api.Test;

/** A job that works against the audit, and tools that hang. */
class HostileIT {
  private static final String TWO_JOBS =
      """
      gpus 0 1 2; deny /jobs/a 195:1 195:2; deny /jobs/b 195:0
      declare_job a /dev/nvidia0; declare_job b /dev/nvidia1
      process_in /jobs/a vision >/tmp/job; process_in /jobs/b speech
      """;

  @OnV1AndV2
  void aJobCanNeitherSignalNorTraceAProbe(Lab.Layout layout) {
    try (Lab lab = Lab.start(layout)) {
      lab.sh(
          TWO_JOBS
              + "process_in /jobs/a vision \"/lab/harass $CGROUPS/jobs/a/cgroup.procs"
              + " >/tmp/harassed &\"' true'");
      // A probe is there for a millisecond, so it takes some scans for the job to see one.
      for (int scan = 0;
          scan < 5 || (scan < 200 && lab.sh("cat /tmp/harassed").isEmpty());
          scan++) {
        Expect.only(lab.scan(), Status.CRITICAL, "gpu-leak partial-policy declared:b");
      }
      assertThat(lab.sh("sort -u /tmp/harassed").lines()).containsExactly("refused");
    }
  }

  @OnV1AndV2
  void aFloodOfCgroupsLeavesOnlyItsOwnJobUnverified(Lab.Layout layout) {
    try (Lab lab = Lab.start(layout)) {
      lab.sh(
          TWO_JOBS
              + "chown -R vision $CGROUPS/jobs/a; process_in /jobs/a vision \"/lab/flood cgroups"
              + " 1500 $CGROUPS/jobs/a\"");
      Expect.findings(
          lab.scan("--timeout 120"),
          Status.CRITICAL,
          "gpu-leak partial-policy declared:b",
          "unverified too-many-places declared:a");
    }
  }

  @Test
  void soDoCgroupsThatAreTooDeep() {
    try (Lab lab = Lab.start(Lab.Layout.V2)) {
      lab.sh(TWO_JOBS + "process_in /jobs/a$(printf '/x%.0s' {1..1500}) vision");
      Expect.findings(
          lab.scan(),
          Status.CRITICAL,
          "gpu-leak partial-policy declared:b",
          "unverified too-many-places declared:a");
    }
  }

  @Test
  void aHungNvidiaSmiCostsOnlyItsNames() {
    try (Lab lab = Lab.start(Lab.Layout.V2)) {
      lab.sh(
          """
          gpus 0; mig 0 3 4; declare_job a MIG-11111111-2222-3333-4444-555555555555; process_in /jobs/a vision
          printf '#!/bin/sh\\ntrap "" TERM; touch /tmp/asked; sleep 777\\n' >/usr/bin/nvidia-smi; chmod +x /usr/bin/nvidia-smi
          """);
      // Under `timeout`, a run that overran its own limit would leave no output.
      assertThat(lab.sh("timeout 13 gpu-audit devices --timeout 10; rm /tmp/asked"))
          .contains("nvidia-cap30");
      Expect.only(
          lab.report("timeout 13 gpu-audit scan --timeout 10 --format json"),
          Status.UNKNOWN,
          "unverified bad-record declared:a");
      assertThat(lab.sh("ls /tmp/asked; pgrep -f 'sleep 77[7]' || true")).isEqualTo("/tmp/asked");
    }
  }

  @Test
  void aControllerThatFallsSilentBetweenTheLooksDoesNotHideWhatTheFirstSaw() {
    try (Lab lab = Lab.withSlurm(Lab.Layout.V2)) {
      lab.sh(
          """
          slurm_gpus 0 1; slurm_start; strip_policy "$(job_cgroup "$(submit vision --gres=gpu:1)")"
          mv /usr/bin/scontrol /tmp
          printf '#!/bin/sh\\n[ $1 = --version ] || mkdir /tmp/asked && exec /tmp/scontrol "$@"\\n' >/usr/bin/scontrol; chmod +x /usr/bin/scontrol
          """);
      Expect.findings(
          lab.scan(),
          Status.UNKNOWN,
          "unverified allocation-unknown slurm:1",
          "unverified not-confirmed slurm:1");
    }
  }

  @Test
  void aHungScontrolLeavesTheJobsUnverified() {
    try (Lab lab = Lab.withSlurm(Lab.Layout.V2)) {
      lab.sh(
          """
          slurm_gpus 0 1; slurm_start; submit vision --gres=gpu:1; submit speech --gres=gpu:1
          rm /usr/bin/scontrol; printf '#!/bin/sh\\ntrap "" TERM; sleep 777\\n' >/usr/bin/scontrol; chmod +x /usr/bin/scontrol
          """);
      Expect.findings(
          lab.report("timeout 13 gpu-audit scan --timeout 10 --format json"),
          Status.UNKNOWN,
          "unverified allocation-unknown slurm:1",
          "unverified allocation-unknown slurm:2");
      assertThat(lab.run("pgrep -f 'sleep 77[7]'").out()).isEmpty();
    }
  }
}
