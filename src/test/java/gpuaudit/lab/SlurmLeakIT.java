package gpuaudit.lab;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.lab.ReportJson.Finding;
import gpuaudit.lab.ReportJson.JobResult;
import gpuaudit.lab.ReportJson.Report;
import gpuaudit.model.finding.Status;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Broken nodes. Each gets its exact finding, and is healthy once the printed fix is applied. */
class SlurmLeakIT {
  private static void isMendedBy(Lab lab, Finding finding) {
    PrintedFix.apply(lab, finding);
    String job = lab.sh("submit vision --gres=gpu:1");
    Expect.healthy(lab.scan(), "slurm:" + job);
  }

  @OnV1AndV2
  void constrainDevicesCommentedOut(Lab.Layout layout) {
    try (Lab lab = Lab.withSlurm(layout)) {
      lab.sh(
          "slurm_gpus 0 1 2; sed -i 's/^ConstrainDevices/#&/' /etc/slurm/cgroup.conf; slurm_start");
      Expect.only(lab.scan(), Status.WARNING, "misconfigured slurm-constrain-devices-off");

      lab.sh("submit vision --gres=gpu:1; submit speech");
      Report report = lab.scan();
      Expect.findings(
          report,
          Status.CRITICAL,
          "gpu-leak slurm-constrain-devices-off slurm:1",
          "gpu-leak slurm-constrain-devices-off slurm:2");
      lab.keepOn(Lab.Layout.V2, "slurm-v2-constrain-devices-off");
      Stream.of("1", "2").forEach(job -> Expect.reachIs(report, "slurm:" + job, lab.openedBy(job)));
      Finding siblings = Expect.about(report, "slurm:1");
      assertThat(siblings.gpus()).containsExactly("0000:11:00.0", "0000:12:00.0");
      assertThat(siblings.nodes()).containsExactly("/dev/nvidia1", "/dev/nvidia2");
      assertThat(String.join("\n", siblings.evidence()))
          .contains(
              layout == Lab.Layout.V1 ? "a *:* rwm" : "no program", "faccessat2() was allowed");
      Finding all = Expect.about(report, "slurm:2");
      assertThat(all.gpus()).hasSize(3);
      assertThat(all.exposes()).containsExactly("slurm:1");

      lab.sh(
          """
          cp /etc/slurm/cgroup.conf /tmp
          sed -i 's/^#//' /etc/slurm/cgroup.conf
          daemon_stop slurmd
          slurmd_start
          """);
      Expect.findings(
          lab.scan(),
          Status.CRITICAL,
          "gpu-leak job-predates-config slurm:1",
          "gpu-leak job-predates-config slurm:2");
      lab.sh("cp /tmp/cgroup.conf /etc/slurm");
      isMendedBy(lab, siblings);
    }
  }

  @OnV1AndV2
  void noJobCgroupsAtAll(Lab.Layout layout) {
    try (Lab lab = Lab.withSlurm(layout)) {
      lab.sh(
          """
          slurm_gpus 0 1 2
          sed -i 's|proctrack/cgroup|proctrack/linuxproc|; /^TaskPlugin/d' /etc/slurm/slurm.conf
          slurm_start; submit vision --gres=gpu:1; submit speech --gres=gpu:2
          test -z "$(job_cgroup 1)"
          """);
      Report report = lab.scan();
      Expect.findings(
          report,
          Status.CRITICAL,
          "gpu-leak slurm-task-cgroup-off slurm:1",
          "gpu-leak slurm-task-cgroup-off slurm:2");
      lab.keepOn(Lab.Layout.V1, "slurm-v1-task-cgroup-off");
      Expect.reachIs(report, "slurm:2", lab.openedBy("2"));
      assertThat(Expect.about(report, "slurm:2").nodes()).containsExactly("/dev/nvidia0");
      isMendedBy(lab, report.findings().get(0));
    }
  }

  @OnV1AndV2
  void twoFaultsAtOnceGetOneFixForBoth(Lab.Layout layout) {
    try (Lab lab = Lab.withSlurm(layout)) {
      lab.sh(
          """
          slurm_gpus 0 1
          sed -i '/^TaskPlugin/d; 1a include %c.conf' /etc/slurm/slurm.conf
          printf '# 测试用\\ntaskplugin = task/cgroup\\n\\\\\\nTASKPLUGIN="task/none" # the last wins\\n' >/etc/slurm/lab.conf
          echo constraindevices=No >>/etc/slurm/cgroup.conf
          slurm_start; submit vision --gres=gpu:1
          """);
      Finding finding =
          Expect.only(lab.scan(), Status.CRITICAL, "gpu-leak slurm-task-cgroup-off slurm:1");
      assertThat(finding.fix())
          .contains(
              "TaskPlugin=task/cgroup in /etc/slurm/lab.conf (line 4)", "ConstrainDevices=yes");
      isMendedBy(lab, finding);
    }
  }

  @OnV1AndV2
  void thePolicyIsGoneAlthoughTheConfigIsRight(Lab.Layout layout) {
    try (Lab lab = Lab.withSlurm(layout)) {
      lab.sh(
          """
          slurm_gpus 0 1 2; slurm_start; submit vision --gres=gpu:1
          THEN='until [ -e /tmp/again ]; do sleep 0.1; done; /lab/try-open /dev/nvidia[0-9] >/tmp/truth.later; exec sleep 600' submit speech --gres=gpu:1
          strip_policy $(job_cgroup 2); touch /tmp/again; await test -s /tmp/truth.later
          """);
      Report report = lab.scan();
      Finding finding = Expect.only(report, Status.CRITICAL, "gpu-leak policy-not-applied slurm:2");
      Expect.reachIs(report, "slurm:2", lab.openedBy("later"));
      assertThat(finding.message()).contains("This exposes job 1 (vision).");
      assertThat(finding.fix().contains("Before Slurm 25.05.0")).isEqualTo(layout == Lab.Layout.V2);
      Expect.healthy(lab.scan("--job slurm:1"), "slurm:1");
    }
  }

  @OnV1AndV2
  void migInstancesAreUndercounted(Lab.Layout layout) {
    try (Lab lab = Lab.withSlurm(layout)) {
      lab.sh(
          """
          gpus {0..7}
          for minor in {0..7}; do mig $minor 3 4 5 6; done | slurm_conf gpu:8
          slurm_start
          submit vision --gres=gpu:1
          """);
      Report report = lab.scan();
      Finding finding =
          Expect.only(report, Status.CRITICAL, "gpu-leak slurm-gres-incomplete slurm:1");
      assertThat(finding.gpus())
          .hasSize(24)
          .noneMatch(id -> id.startsWith("0000:10:") || id.startsWith("0000:11:"));
      Set<String> notItsOwn = lab.openedBy("1");
      notItsOwn.removeAll(report.evidence().inventory().gpus().get(0).nodes());
      assertThat(finding.nodes()).hasSize(54).containsExactlyInAnyOrderElementsOf(notItsOwn);
      assertThat(finding.fix())
          .startsWith(
              "Gres=gpu:8 covers 8 of 32 MIG instances; set Gres=gpu:32 in /etc/slurm/slurm.conf");
      isMendedBy(lab, finding);
    }
  }

  @OnV1AndV2
  void gresConfLacksAGpu(Lab.Layout layout) {
    try (Lab lab = Lab.withSlurm(layout)) {
      lab.sh(
          """
          gpus 0 1 2 3
          echo 'Name=gpu Type=a100 File=/dev/nvidia[0-2]' | slurm_conf gpu:a100:3
          slurm_start
          """);
      assertThat(
              Expect.only(lab.scan(), Status.WARNING, "misconfigured slurm-gres-incomplete")
                  .nodes())
          .containsExactly("/dev/nvidia3");
      lab.keepOn(Lab.Layout.V1, "slurm-v1-idle-gres-incomplete");
      lab.sh("submit vision --gres=gpu:1");
      Finding finding =
          Expect.only(lab.scan(), Status.CRITICAL, "gpu-leak slurm-gres-incomplete slurm:1");
      assertThat(finding.nodes()).containsExactly("/dev/nvidia3");
      assertThat(lab.openedBy("1")).containsExactly("/dev/nvidia0", "/dev/nvidia3");
      isMendedBy(lab, finding);
    }
  }

  @Test
  void migWasSetUpAnewAfterSlurmdStarted() {
    try (Lab lab = Lab.withSlurm(Lab.Layout.V2)) {
      lab.sh(
          """
          gpus 0; mig 0 1 2 | slurm_conf gpu:2; slurm_start
          rm -r $NVIDIA/capabilities/gpu0/mig/gi2; mig 0 5 6
          submit vision --gres=gpu:1
          """);
      Finding finding =
          Expect.only(lab.scan(), Status.CRITICAL, "gpu-leak slurm-gres-incomplete slurm:1");
      assertThat(finding.gpus()).containsExactly("0000:10:00.0/5/0", "0000:10:00.0/6/0");
      assertThat(finding.nodes()).doesNotContain("/dev/nvidia0");
      isMendedBy(lab, finding);
    }
  }

  /** Slurm 22.05 really does this. */
  @Test
  void aGpuAndAShardOfItAreBothAllocated() {
    try (Lab lab = Lab.withSlurm(Lab.Layout.V2)) {
      lab.sh(
          """
          gpus 0 1 2
          printf '%s\\n' 'Name=gpu File=/dev/nvidia[0-2]' 'Name=shard Count=12' | slurm_conf gpu:3,shard:12
          slurm_start; submit vision --gres=shard:1; submit speech --gres=gpu:1
          """);
      assertThat(lab.openedBy("1")).containsExactly("/dev/nvidia0").isEqualTo(lab.openedBy("2"));
      Report report = lab.scan();
      Expect.findings(
          report,
          Status.CRITICAL,
          "shared-gpu double-allocation slurm:1",
          "shared-gpu double-allocation slurm:2");
      lab.keep("slurm-v2-double-allocation");
      assertThat(report.findings().get(0).fix()).contains("Before Slurm 23.11.5");
    }
  }

  @Test
  void aJobThatHoldsTheWholeNodeHasNobodyToLeakTo() {
    try (Lab lab = Lab.withSlurm(Lab.Layout.V1)) {
      lab.sh(
          """
          gpus 0 1
          echo Name=gpu File=/dev/nvidia0 | slurm_conf gpu:1
          slurm_start
          submit vision --exclusive
          """);
      assertThat(lab.openedBy("1")).contains("/dev/nvidia1");
      Expect.only(lab.scan(), Status.WARNING, "misconfigured slurm-gres-incomplete");

      lab.sh(
          """
          cancel_all
          sed -i 's/^PartitionName.*/& OverSubscribe=EXCLUSIVE/' /etc/slurm/slurm.conf
          slurm_restart
          submit vision
          """);
      Expect.healthy(lab.scan(), "slurm:2");
    }
  }

  @OnV1AndV2
  void forgedTextNeitherHidesALeakNorFakesOne(Lab.Layout layout) {
    try (Lab lab = Lab.withSlurm(layout)) {
      lab.sh(
          """
          slurm_gpus 0 1 2 3 4 5; slurm_start
          forged() {
            printf 'x\\n   UserId=root(0) GroupId=root(0)\\n   JobState=%s Reason=None\\n   SubmitTime=2026-01-01T00:00:00\\n' "$1"
            printf '     Nodes=gpu01 CPU_IDs=0 Mem=0 GRES=%s\\n   MinCPUsNode=1\\n   OverSubscribe=NO Contiguous=0\\n\\nJobId=%s JobName=y' "$2" "$3"
          }
          all='gpu:6(IDX:0-5)'
          THEN='exec env CUDA_VISIBLE_DEVICES=0,1,2,3,4,5 SLURM_JOB_GPUS=0,1,2,3,4,5 SLURM_JOB_ID=2 sleep 600' \\
            submit vision --gres=gpu:1 -J "$(forged RUNNING "$all" 1)" --comment "$(forged RUNNING "$all" 1)"
          submit vision --gres=gpu:1 -J "$(forged COMPLETING '' 99)" -A "$(forged COMPLETING '' 2)"
          submit speech --gres=gpu:1 -J "$(forged RUNNING 'gpu:1(IDX:0)' 3)"
          submit speech --gres=gpu:1 --array=1-2 -J "$(forged RUNNING "$all" 4)" --comment "$(forged RUNNING "$all" 4)"
          await test -e /tmp/truth.5
          scontrol -d show job 1 | grep -c 'IDX:0-5' | grep -x 2
          """);
      Expect.healthy(lab.scan(), "slurm:1", "slurm:2", "slurm:3", "slurm:4", "slurm:5");
      lab.sh("for job in 1 2 4; do strip_policy $(job_cgroup $job); done");
      Report report = lab.scan();
      Expect.findings(
          report,
          Status.CRITICAL,
          "gpu-leak policy-not-applied slurm:1",
          "gpu-leak policy-not-applied slurm:2",
          "gpu-leak policy-not-applied slurm:4");
      lab.keepOn(Lab.Layout.V2, "slurm-v2-forged-job-text");
      assertThat(report.findings()).allSatisfy(finding -> assertThat(finding.gpus()).hasSize(5));
      assertThat(report.jobs())
          .extracting(JobResult::user)
          .containsExactly("vision", "vision", "speech", "speech", "speech");
    }
  }

  @Test
  void aHostileNameChangesOnlyItsOwnLabel() throws Exception {
    try (Lab lab = Lab.withSlurm(Lab.Layout.V2, "promtool")) {
      lab.sh(
          """
          slurm_gpus 0 1; slurm_start
          submit vision --gres=gpu:1 -J $'a|b;c"d\\'e$(touch /tmp/pwned)<script>alert(1)</script>]]>&\\e[31m\\a\\xff\\xe2\\x80\\xae\\nGPU_AUDIT OK: x | y=1'
          strip_policy $(job_cgroup 1)
          """);
      Report report =
          lab.scan(
              "--output /tmp/r.txt --output /tmp/r.html --output /tmp/r.xml --output /tmp/r.prom");
      Expect.only(report, Status.CRITICAL, "gpu-leak policy-not-applied slurm:1");
      assertThat(report.jobs().get(0).name())
          .startsWith("a|b;c\"d'e$(touch /tmp/pwned)<script>")
          .endsWith("\nGPU_AUDIT OK: x | y=1");

      Expect.fitsATerminal(lab.sh("cat /tmp/r.txt; gpu-audit who; gpu-audit explain 1 || true"));
      org.jsoup.nodes.Document page = org.jsoup.Jsoup.parse(lab.sh("cat /tmp/r.html"));
      assertThat(page.select("script")).isEmpty();
      assertThat(page.select("#matrix tbody th").text())
          .contains("<script>alert(1)</script>]]>&\\x1b[31m\\x07", "\\u202e\\nGPU_AUDIT");
      assertThat(lab.sh("cat /tmp/r.xml /tmp/r.prom")).doesNotContain("pwned");
      lab.sh("promtool check metrics </tmp/r.prom; test ! -e /tmp/pwned");
      Lab.Run check = lab.run("gpu-audit check -vvv");
      assertThat(check.out())
          .startsWith("GPU_AUDIT CRITICAL: ")
          .containsOnlyOnce("|")
          .containsOnlyOnce("GPU_AUDIT");
    }
  }

  @OnV1AndV2
  void anAuditThatCannotSeeIsNeverOk(Lab.Layout layout) {
    try (Lab lab = Lab.withSlurm(layout)) {
      Expect.only(lab.scan(), Status.UNKNOWN, "unverified no-gpu");
      lab.sh("slurm_gpus 0 1; slurm_start; submit vision --gres=gpu:1");
      Report notRoot = lab.report("run_as vision gpu-audit scan --format json");
      Expect.only(notRoot, Status.UNKNOWN, "unverified not-root");
      assertThat(notRoot.evidence().inventory().gpus()).hasSize(2);

      lab.sh(
          "cp -p /etc/slurm/cgroup.conf /tmp; echo 'Constrain Devices' >>/etc/slurm/cgroup.conf");
      assertThat(
              Expect.only(lab.scan(), Status.UNKNOWN, "unverified config-not-understood").message())
          .contains("/etc/slurm/cgroup.conf (line ");
      lab.sh("cp -p /tmp/cgroup.conf /etc/slurm");

      // Under `timeout`, a run that overran its own limit would leave no report.
      for (String signal : List.of("STOP", "KILL")) {
        lab.sh("kill -" + signal + " $(</run/slurmctld.pid)");
        Report report = lab.report("timeout 9 gpu-audit scan --format json --timeout 6");
        assertThat(
                Expect.only(report, Status.UNKNOWN, "unverified allocation-unknown slurm:1")
                    .message())
            .contains("scontrol");
        assertThat(report.jobs().get(0).verdict()).isEqualTo(JobResult.Verdict.UNVERIFIED);
      }
      assertThat(lab.run("pgrep 'scontrol|gpu-audit'").out()).isEmpty();
    }
  }
}
