package gpuaudit.lab;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.lab.ReportJson.Finding;
import gpuaudit.lab.ReportJson.JobResult;
import gpuaudit.lab.ReportJson.Report;
import gpuaudit.model.finding.Rule;
import gpuaudit.model.finding.Status;
import java.util.List;
import org.junit.jupiter.api.Test;

/** A job is its processes, whatever their uid, and wherever they go. */
class JobProcessesIT {
  private static final String MANAGER = "/user.slice/user-4001.slice/user@4001.service";

  @OnV1AndV2
  void aProcessThatLeavesItsJobsCgroupIsStillTheJobs(Lab.Layout layout) {
    try (Lab lab = Lab.withSlurm(layout)) {
      lab.sh(
          """
          slurm_gpus 0 1
          slurm_start
          FIRST='sleep 600 & echo $! >/tmp/child' submit vision --gres=gpu:1
          """);
      Expect.healthy(lab.scan(), "slurm:1");

      for (String cgroup : List.of("/user.slice/podman-7.scope", "/init.scope")) {
        lab.sh(
            "mkdir -p $CGROUPS%s; cat /tmp/child >$CGROUPS%<s/cgroup.procs"
                .formatted(MANAGER + cgroup));
        Finding leak = Expect.only(lab.scan(), Status.CRITICAL, "gpu-leak left-job-cgroup slurm:1");
        assertThat(leak.pids()).containsExactly(Integer.valueOf(lab.sh("cat /tmp/child")));
        assertThat(leak.fix()).doesNotContain("MEMLOCK");
      }
      lab.keepOn(Lab.Layout.V2, "slurm-v2-left-job-cgroup");

      lab.sh("kill $(</tmp/child)");
      Expect.healthy(lab.scan(), "slurm:1");
    }
  }

  @Test
  void aDeclaredJobIsFollowedTooEvenToAnOrphan() {
    try (Lab lab = Lab.start(Lab.Layout.V2)) {
      lab.sh(
          """
          gpus 0 1; deny /jobs/a 195:1; declare_job a /dev/nvidia0; process_in %s/init.scope vision
          process_in /jobs/a vision "setsid sh -c '(sleep 600 & echo \\$! >/tmp/orphan); exec sleep 600' & sleep 600 & echo \\$! >/tmp/child"
          await test -s /tmp/orphan
          """
              .formatted(MANAGER));
      Expect.healthy(lab.scan(), "declared:a");

      lab.sh(
          "for moved in child orphan; do cat /tmp/$moved >$CGROUPS"
              + MANAGER
              + "/init.scope/cgroup.procs; done");
      assertThat(
              Expect.only(lab.scan(), Status.CRITICAL, "gpu-leak left-job-cgroup declared:a")
                  .pids())
          .hasSize(2);
    }
  }

  @Test
  void rootsProcessesAreTheJobWhereItHasNoOthers() {
    try (Lab lab = Lab.withSlurm(Lab.Layout.V2)) {
      lab.sh(
          """
          slurm_gpus 0 1 2; slurm_start; install -m 4755 /bin/sleep /usr/local/bin/privileged
          THEN='exec /usr/local/bin/privileged 600' submit vision --gres=gpu:1; await pgrep -u root privileged
          deny /jobs/a 195:0 195:2; process_in /jobs/a root; declare_job a /dev/nvidia1 user=speech
          """);
      Expect.healthy(lab.scan(), "slurm:1", "declared:a");

      lab.sh("strip_policy $(job_cgroup 1); strip_policy $CGROUPS/jobs/a");
      Report report = lab.scan();
      Expect.findings(
          report,
          Status.CRITICAL,
          "gpu-leak policy-not-applied slurm:1",
          "gpu-leak no-policy declared:a");
      assertThat(Expect.about(report, "slurm:1").evidence().get(0)).contains("uid 4001");
    }
  }

  @Test
  void aJobThatUsesAnothersGpuComesFirstWhoeverOwnsIt() {
    try (Lab lab = Lab.start(Lab.Layout.V2)) {
      lab.sh(
          """
          gpus 0 1; holdable /dev/nvidia0 7; deny /jobs/a 195:1; process_in /jobs/a vision; declare_job a /dev/nvidia0
          process_in /jobs/b speech 'exec 3</dev/nvidia0'; declare_job b /dev/nvidia1
          """);
      Report report = lab.scan("--exempt-user speech");
      Expect.findings(
          report,
          Status.CRITICAL,
          "foreign-holder no-policy declared:b",
          "gpu-leak no-policy declared:b");
      assertThat(report.findings().get(0).rule()).isEqualTo(Rule.FOREIGN_HOLDER);
      Expect.only(lab.scan("--job a"), Status.CRITICAL, "foreign-holder no-policy declared:b");
      lab.keep("declared-v2-leak-in-use");

      lab.sh("deny /jobs/b 1:7");
      Expect.only(
          lab.scan("--exempt-user speech"),
          Status.CRITICAL,
          "foreign-holder opened-before-policy declared:b");
    }
  }

  @Test
  void aRecordMustNameACgroupThatExists() {
    try (Lab lab = Lab.start(Lab.Layout.V2)) {
      lab.sh(
          """
          gpus 0 1
          deny /jobs/a 195:1
          process_in /jobs/a daemon
          declare_job a '/dev/nvidia0 # the first'
          sed -i 's|^cgroup.*|& # a comment|' /run/gpu-audit/allocations/a
          """);
      Expect.healthy(lab.scan(), "declared:a");

      lab.sh("sed -i s,/jobs/a,/job/a, /run/gpu-audit/allocations/a");
      assertThat(Expect.only(lab.scan(), Status.UNKNOWN, "unverified bad-record").message())
          .contains("there is no cgroup /job/a");
    }
  }

  @Test
  void aJobTooDeepToProbeIsUnverifiedWhateverTheSeverity() {
    try (Lab lab = Lab.start(Lab.Layout.V2)) {
      lab.sh(
          """
          gpus 0 1
          declare_job a /dev/nvidia0
          process_in /jobs/a$(printf '/d%.0s' {1..33}) vision
          echo 'severity: {unverified: critical}' >/run/config.yaml
          """);

      Report report = lab.scan("--config /run/config.yaml");
      Expect.only(report, Status.CRITICAL, "unverified too-many-places declared:a");
      assertThat(report.jobs())
          .map(JobResult::verdict)
          .containsExactly(JobResult.Verdict.UNVERIFIED);
    }
  }
}
