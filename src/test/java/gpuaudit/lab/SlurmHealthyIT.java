package gpuaudit.lab;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.lab.ReportJson.DeviceRule;
import gpuaudit.lab.ReportJson.JobResult;
import gpuaudit.lab.ReportJson.Probe;
import gpuaudit.lab.ReportJson.Report;
import gpuaudit.model.finding.Status;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Nodes on which nothing is wrong, however odd they look. None may get a finding. */
class SlurmHealthyIT {
  @OnV1AndV2
  void confinedJobsAreIsolatedInEveryProbeMode(Lab.Layout layout) {
    try (Lab lab = Lab.withSlurm(layout)) {
      lab.sh("slurm_gpus 0 1 2 3; slurm_start");
      Report idle = lab.scan();
      Expect.healthy(idle);
      assertThat(idle.summary()).isEqualTo("No job was there to verify.");

      lab.sh("submit vision --gres=gpu:1; submit speech --gres=gpu:2; submit speech");
      for (String mode : List.of("open", "access")) {
        Report report = lab.scan("--probe", mode);
        Expect.healthy(report, "slurm:1", "slurm:2", "slurm:3");
        Stream.of("1", "2", "3")
            .forEach(job -> Expect.reachIs(report, "slurm:" + job, lab.openedBy(job)));
        assertThat(report.evidence().observations().get(0).probe().attempts())
            .extracting(Probe.Attempt::call)
            .contains(mode.equals("open") ? "open" : "faccessat2");
      }
      Expect.healthy(lab.scan("--job 2"), "slurm:2");
      Expect.only(lab.scan("--job 9"), Status.UNKNOWN, "unverified not-found");
      Expect.healthy(
          lab.report("cd /; env -i /opt/gpu-audit/bin/gpu-audit scan --format json"),
          "slurm:1",
          "slurm:2",
          "slurm:3");

      Report byPolicy = lab.scan("--probe none");
      if (layout == Lab.Layout.V1) {
        assertThat(lab.sh("find $CGROUPS -name devices.list -exec cat {} + | sort -u"))
            .isEqualTo("a *:* rwm");
        Expect.findings(
            byPolicy,
            Status.UNKNOWN,
            "unverified reach-unknown slurm:1",
            "unverified reach-unknown slurm:2",
            "unverified reach-unknown slurm:3");
      } else {
        Expect.healthy(byPolicy, "slurm:1", "slurm:2", "slurm:3");
        assertThat(byPolicy.evidence().programs().get(0).rules())
            .map(DeviceRule::toString)
            .containsExactly(
                "allow c 195:0 rwm",
                "deny c 195:1 rwm",
                "deny c 195:2 rwm",
                "deny c 195:3 rwm",
                "allow a *:* rwm");
      }
    }
  }

  @OnV1AndV2
  void everyOrderDiffersAndAStepIsNarrowerThanItsJob(Lab.Layout layout) {
    try (Lab lab = Lab.withSlurm(layout)) {
      lab.sh(
          """
          gpus 2 0 3 1
          printf '%s\\n' 'Name=gpu Type=old File=/dev/nvidia3' 'Name=gpu Type=new File=/dev/nvidia1' \\
            'NodeName=other Name=gpu Type=new File=/dev/nvidia[4-7]' \\
            'NodeName=gpu[01-02] Name=gpu Type=old File=/dev/nvidia0' 'name=gpu type=new files=/dev/nvidia2' |
            slurm_conf gpu:new:2,gpu:old:2
          slurm_start
          submit vision --gres=gpu:old:1
          FIRST='srun -n1 --gres=gpu:new:1 sh -c "/lab/try-open /dev/nvidia[0-9] >/tmp/truth.step; sleep 600" &
            until [ -s /tmp/truth.step ]; do sleep 0.1; done' submit speech --gres=gpu:new:2
          """);
      Report report = lab.scan();
      Expect.healthy(report, "slurm:1", "slurm:2");
      lab.keepOn(Lab.Layout.V1, "slurm-v1-healthy");
      assertThat(lab.openedBy("1")).containsExactly("/dev/nvidia3");
      assertThat(lab.openedBy("step")).hasSize(1);
      Expect.reachIs(report, "slurm:2", lab.openedBy("2"));
      assertThat(report.jobs().get(0).given()).containsExactly("0000:12:00.0");
      assertThat(report.evidence().observations())
          .extracting(seen -> seen.place().step())
          .contains("batch", "0");
      assertThat(Expect.flat(lab.sh("gpu-audit devices --long")))
          .contains(
              "GPU 2 0000:12:00.0 NVIDIA A100-SXM4-80GB uuid"
                  + " GPU-abc00002-1111-2222-3333-444455556666 minor 3 nodes /dev/nvidia3 (195:3)"
                  + " slurm index 2");
    }
  }

  @OnV1AndV2
  void endingAndExclusiveJobsAndRootsProcessesAreNoFindings(Lab.Layout layout) {
    try (Lab lab = Lab.withSlurm(layout)) {
      lab.sh(
          """
          slurm_gpus 0 1 2 3; holdable /dev/nvidia0 7; slurm_start
          FIRST='trap "" TERM; exec 3</dev/nvidia0' THEN='while :; do sleep 1; done' submit vision --gres=gpu:1
          scancel 1
          await sh -c 'squeue -h -j 1 -o %T | grep COMPLETING'
          """);
      Report ending = lab.scan();
      Expect.healthy(ending);
      assertThat(ending.evidence().passing()).containsExactly("slurm:1");

      lab.sh(
          """
          kill -KILL $(cat $(find $(job_cgroup 1) -path '*task_0/cgroup.procs')); cancel_all
          submit speech --exclusive --gres=gpu:1
          """);
      Expect.healthy(lab.scan(), "slurm:2");
      assertThat(lab.openedBy("2")).hasSize(4);

      // Root's process brings a descriptor that the job may not open.
      lab.sh(
          """
          cancel_all; submit speech --gres=gpu:1; submit vision --gres=gpu:1
          sleep 600 3</dev/nvidia0 &
          echo $! >$(find $(job_cgroup 4) -path '*task_0/cgroup.procs')
          """);
      Expect.healthy(lab.scan(), "slurm:3", "slurm:4");
    }
  }

  @OnV1AndV2
  void suspendedJobsAndAConfinedAuditorChangeNoVerdict(Lab.Layout layout) {
    try (Lab lab = Lab.withSlurm(layout)) {
      lab.sh(
          """
          slurm_gpus 0 1 2; slurm_start; submit vision --gres=gpu:1; submit speech --gres=gpu:1
          strip_policy $(job_cgroup 2)
          deny /auditor 195:0 195:1 195:2 195:255
          """);
      String confined = "echo $$ >$CGROUPS/auditor/cgroup.procs; gpu-audit scan --format json";
      Expect.only(lab.report(confined), Status.CRITICAL, "gpu-leak policy-not-applied slurm:2");

      String frozen =
          layout == Lab.Layout.V1
              ? "grep -rlx FROZEN /sys/fs/cgroup/freezer --include=freezer.state"
              : "grep -rlx 'frozen 1' /sys/fs/cgroup --include=cgroup.events";
      lab.sh(
          """
          scontrol suspend 1 2
          for job in 1 2; do await sh -c "%s | grep job_$job"; done
          """
              .formatted(frozen));
      String before = lab.sh(frozen);
      for (String command : List.of("gpu-audit scan --format json", confined)) {
        Report report = lab.report(command);
        assertThat(
                Expect.only(report, Status.CRITICAL, "gpu-leak policy-not-applied slurm:2").nodes())
            .containsExactly("/dev/nvidia0", "/dev/nvidia2");
        assertThat(report.jobs())
            .extracting(JobResult::verdict)
            .containsExactly(JobResult.Verdict.ISOLATED, JobResult.Verdict.LEAKING);
        assertThat(report.evidence().observations())
            .extracting(seen -> seen.probe().outcome())
            .containsOnly(layout == Lab.Layout.V1 ? Probe.Outcome.INSIDE : Probe.Outcome.BESIDE);
      }
      assertThat(lab.sh(frozen)).isEqualTo(before);
    }
  }

  @OnV1AndV2
  void shardJobsShareAGpu(Lab.Layout layout) {
    try (Lab lab = Lab.withSlurm(layout)) {
      lab.sh(
          """
          gpus 0 1 2
          printf '%s\\n' 'Name=gpu File=/dev/nvidia[0-2]' 'Name=shard Count=12' | slurm_conf gpu:3,shard:12
          slurm_start; submit vision --gres=shard:1; submit speech --gres=shard:2
          """);
      Report report = lab.scan();
      Expect.healthy(report, "slurm:1", "slurm:2");
      assertThat(lab.openedBy("1")).hasSize(1).isEqualTo(lab.openedBy("2"));
      Expect.reachIs(report, "slurm:1", lab.openedBy("1"));
    }
  }

  /** The moment can't be timed, so a stand-in for the probe is in the job as it ends. */
  @Test
  void aCgroupThatAProbeKeptSlurmFromRemovingIsRemoved() {
    try (Lab lab = Lab.withSlurm(Lab.Layout.V1)) {
      lab.sh(
          """
          slurm_gpus 0 1; slurm_start; submit vision --gres=gpu:1; submit speech --gres=gpu:1
          probe=/opt/gpu-audit/libexec/gpu-audit-probe; mv $probe $probe.real
          cat >$probe <<'SCRIPT'
          #!/bin/bash
          . /lab/node.sh
          if [ $1 = reach ]; then
            sleep 600 >/dev/null 2>&1 & echo $! >$(find $(job_cgroup 1) -path '*task_0/cgroup.procs')
            scancel 1; await sh -c '! pgrep -f "[s]lurmstepd: .1.batch"'
            kill $!; wait; job_cgroup 1 >/tmp/left
          fi
          exec $0.real $1
          SCRIPT
          chmod +x $probe
          """);
      assertThat(lab.scan("--timeout 120").findings()).isEmpty();
      assertThat(lab.sh("cat /tmp/left")).endsWith("job_1");
      assertThat(lab.sh("find $CGROUPS -name 'job_*' -printf %f")).isEqualTo("job_2");
    }
  }

  @Test
  void arraysHeterogeneousAndMultiNodeJobsGetTheirOwnAllocations() {
    try (Lab lab = Lab.withSlurm(Lab.Layout.HYBRID)) {
      lab.sh(
          """
          slurm_gpus 0 1 2 3 4 5
          echo 'NodeName=aux NodeHostname=aux NodeAddr=127.0.0.1 Port=6830 CPUs=8 Gres=gpu:2' >>/etc/slurm/slurm.conf
          sed -i 's|^SlurmdSpoolDir=.*|SlurmdSpoolDir=/var/spool/slurmd/%n\\nSlurmdPidFile=/run/slurmd-%n.pid|; s/^SchedulerParameters=/&bf_interval=1,/' /etc/slurm/slurm.conf
          mkdir /var/spool/slurmd/{aux,gpu01}
          slurm_start; slurmd_start -N aux
          submit vision -w gpu01 --gres=gpu:1 --array=1-2
          submit speech -w gpu01 --gres=gpu:1
          # The other node comes first in the list, and runs the batch script.
          FIRST='srun -N1 -n1 -w gpu01 sh -c "/lab/try-open /dev/nvidia[0-9] >/tmp/truth.far; sleep 600" &
            until [ -s /tmp/truth.far ]; do sleep 0.1; done' submit vision -N2 --gres=gpu:2
          run_as speech sbatch --chdir=/tmp -w gpu01 --gres=gpu:1 : -w aux --wrap '/lab/try-open /dev/nvidia[0-9] >/tmp/truth.5; sleep 600'
          await test -s /tmp/truth.5
          # Both nodes share this kernel, so the other's processes are taken out of sight.
          # The daemons first and then the youngest, or one would see another die, and end the job.
          tasks=$(find /sys/fs/cgroup/devices/slurm_aux -path '*task_0/cgroup.procs' -exec cat {} + | sort -rn)
          kill -KILL $(</run/slurmd-aux.pid) $(pgrep -f '^slurmstepd: .4.batch') $tasks
          """);
      Report report = lab.scan();
      Expect.healthy(report, "slurm:1", "slurm:2", "slurm:3", "slurm:4", "slurm:5");
      lab.keep("slurm-hybrid-healthy");
      Stream.of("1", "2", "3", "5")
          .forEach(job -> Expect.reachIs(report, "slurm:" + job, lab.openedBy(job)));
      Expect.reachIs(report, "slurm:4", lab.openedBy("far"));
    }
  }

  @Test
  void aConfiglessNodeIsAuditedAgainstTheFilesThatItFetched() {
    try (Lab lab = Lab.withSlurm(Lab.Layout.V2)) {
      lab.sh(
          """
          slurm_gpus 1 0
          echo SlurmctldParameters=enable_configless >>/etc/slurm/slurm.conf
          # With no file to say otherwise, slurmd fetches its files under MUNGE.
          sed -i s,auth/none,auth/munge, /etc/slurm/slurm.conf
          install -d -o munge /run/munge; run_as munge munged --force
          mv /etc/slurm /controller
          SLURM_CONF=/controller/slurm.conf slurmctld_start
          slurmd_start --conf-server 127.0.0.1
          submit vision --gres=gpu:1
          """);
      Report report = lab.scan();
      Expect.healthy(report, "slurm:1");
      Expect.reachIs(report, "slurm:1", lab.openedBy("1"));

      // Fetching the files anew makes them look changed, which must excuse nothing.
      lab.sh("scontrol reconfigure; sleep 1");
      Expect.healthy(lab.scan(), "slurm:1");
      lab.sh("job=$(job_cgroup 1); strip_policy $job; deny ${job#$CGROUPS} 195:1");
      Expect.only(lab.scan(), Status.UNKNOWN, "unverified allocation-in-doubt slurm:1");
    }
  }

  /** Debian's Slurm has no NVML, so the daemons run on a list in an order that we can't know. */
  @Test
  void anInferredMapIsCorrectedByWhatJobsReach() {
    try (Lab lab = Lab.withSlurm(Lab.Layout.V2)) {
      lab.sh(
          """
          gpus 0 1; { mig 1 5 6; mig 0 3 4; } | slurm_conf gpu:4
          slurm_start; submit vision --gres=gpu:1; submit speech --gres=gpu:2
          echo AutoDetect=nvml >/etc/slurm/gres.conf; touch -d '1 hour ago' /etc/slurm/*
          """);
      Report report = lab.scan();
      Expect.healthy(report, "slurm:1", "slurm:2");
      lab.keep("slurm-v2-inferred-map");
      assertThat(report.jobs().get(0).given()).containsExactly("0000:11:00.0/5/0");
      assertThat(report.notes()).anyMatch(note -> note.contains("inferred"));

      lab.sh(
          """
          mig 1 9
          sed -i s/gpu:4/gpu:5/ /etc/slurm/slurm.conf
          touch -d '1 hour ago' /etc/slurm/*
          """);
      Report changed = lab.scan();
      Expect.findings(
          changed,
          Status.CRITICAL,
          "gpu-leak slurm-gres-incomplete slurm:1",
          "gpu-leak slurm-gres-incomplete slurm:2");
      assertThat(changed.findings().get(0).fix()).startsWith("Restart slurmd");
    }
  }

  /** Slurm 22.05 makes neither layout, so its job's processes are moved into them. */
  @Test
  void jobsAreFoundInNestedScopesAndUnderSluids() {
    try (Lab lab = Lab.withSlurm(Lab.Layout.V2)) {
      lab.sh(
          """
          slurm_gpus 0 1; slurm_start; submit vision --gres=gpu:1
          job=/kubepods.slice/pod_1.slice/system.slice/slurmstepd.scope/sEKNKTV3WPV500
          deny $job 195:1
          for leaf in slurm user/task_0; do
            mkdir -p $CGROUPS$job/step_batch/$leaf
            for pid in $(cat $(job_cgroup 1)/step_batch/$leaf/cgroup.procs); do echo $pid >$CGROUPS$job/step_batch/$leaf/cgroup.procs; done
          done
          process_in $job/step_batch/user/task_0/job_7 vision
          """);
      Report report = lab.scan();
      Expect.healthy(report, "slurm:1");
      assertThat(report.evidence().observations()).hasSize(2);
    }
  }
}
