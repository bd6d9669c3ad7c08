package gpuaudit.lab;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.lab.ReportJson.Finding;
import gpuaudit.lab.ReportJson.Holder;
import gpuaudit.lab.ReportJson.Observation;
import gpuaudit.lab.ReportJson.Probe;
import gpuaudit.lab.ReportJson.Program;
import gpuaudit.lab.ReportJson.Report;
import gpuaudit.model.finding.Status;
import gpuaudit.text.Words;
import java.io.IOException;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.api.parallel.Isolated;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What needs a kernel of our own, or systemd. The tests take turns on one guest. */
@Tag("stress")
@Isolated
@Execution(ExecutionMode.SAME_THREAD)
class GuestIT {
  private static final String TWO_JOBS =
      "slurm_start; submit vision --gres=gpu:1; submit speech --gres=gpu:1";

  private static Guest guest;

  @BeforeAll
  static void boot() throws IOException {
    guest = new Guest();
    System.out.println("guest: " + guest.sh("echo Linux $(uname -r), $(slurmd -V)"));
  }

  @AfterEach
  void nothingIsLeftOver() {
    assertThat(guest.sh("reset_node; await sh -c '! pgrep gpu-audit'; take_leftovers")).isEmpty();
  }

  @AfterAll
  static void halt() {
    if (guest != null) {
      guest.close();
    }
  }

  @Test
  void slurmIsBrokenAndMended() {
    guest.sh("slurm_gpus 0 1 2; " + TWO_JOBS + "; submit speech");
    Report healthy = guest.scan();
    Expect.healthy(healthy, "slurm:1", "slurm:2", "slurm:3");
    assertThat(guest.openedBy("1")).containsExactly("/dev/nvidia0");
    Stream.of("1", "2", "3")
        .forEach(job -> Expect.reachIs(healthy, "slurm:" + job, guest.openedBy(job)));

    guest.sh("strip_policy $(job_cgroup 2)");
    Expect.only(guest.scan(), Status.CRITICAL, "gpu-leak policy-not-applied slurm:2");

    guest.sh(
        """
        cancel_all
        sed -i /ConstrainDevices/s/yes/no/ /etc/slurm/cgroup.conf
        slurm_restart
        submit vision --gres=gpu:1
        """);
    Finding leak =
        Expect.only(guest.scan(), Status.CRITICAL, "gpu-leak slurm-constrain-devices-off slurm:4");
    assertThat(guest.openedBy("4")).hasSize(3);
    assertThat(leak.nodes()).containsExactly("/dev/nvidia1", "/dev/nvidia2");

    guest.sh(
        """
        cancel_all
        sed -i /ConstrainDevices/s/no/yes/ /etc/slurm/cgroup.conf
        slurm_restart
        submit vision --gres=gpu:1
        """);
    Expect.healthy(guest.scan(), "slurm:5");
  }

  @Test
  void aMigUndercountLeaksTheOtherCard() {
    guest.sh(
        """
        gpus 0 1
        { mig 0 3 4; mig 1 3 4; } | slurm_conf gpu:2
        slurm_start
        submit vision --gres=gpu:1
        """);
    Report report = guest.scan();
    assertThat(
            Expect.only(report, Status.CRITICAL, "gpu-leak slurm-gres-incomplete slurm:1").gpus())
        .containsExactly("0000:11:00.0/3/0", "0000:11:00.0/4/0");
    Expect.reachIs(report, "slurm:1", guest.openedBy("1"));
  }

  @Test
  void watchSeesAShortOpenAndConfinementIsAsBefore() {
    guest.sh(
"""
slurm_gpus 0 1; slurm_start; submit vision --gres=gpu:1
systemd-run -q --unit lab-watch gpu-audit watch --interval 1h --timeout 300
until [ -e /run/gpu-audit/cache/watch ]; do sleep 1; done
. /lab/stress.sh; (log_in; submit speech --gres=gpu:1); systemctl daemon-reload
systemd-run -q --wait --uid=speech -p DevicePolicy=closed sh -c '/lab/try-open /dev/nvidia0 >/tmp/truth.closed'
systemd-run -q --wait --uid=speech sh -c 'true </dev/nvidia0; sleep 5' || true
""");
    assertThat(guest.openedBy("2")).containsExactly("/dev/nvidia1");
    assertThat(guest.openedBy("closed")).isEmpty();
    assertThat(
            guest.sh(
                "systemctl stop lab-watch; test -z \"$(bpftool cgroup show $CGROUPS | grep"
                    + " device)\"; gpu-audit history --job 1 --timeout 300; rm -r"
                    + " /var/lib/gpu-audit"))
        .contains("Exposed: speech");
  }

  @Test
  void jobsAtTheirLimitsSurviveEveryProbeMode() {
    guest.sh(
        """
        slurm_gpus 0 1 2; cuse_gpu 0; cuse_gpu 1; cuse_gpu 2; keep_awake 0; keep_awake 2; slurm_start
        THEN='exec sleep 9000' submit vision --gres=gpu:1
        THEN='while sleep 0.5; do :; done' submit speech --gres=gpu:1
        THEN='exec sleep 9000' submit speech --gres=gpu:1
        limit_pids 2 2
        """);
    for (String mode : List.of("open", "access", "none")) {
      assertThat(
              guest
                  .sh("leave_no_memory 1; many_scans 200 check --timeout 300 --probe " + mode)
                  .lines())
          .hasSize(200)
          .allMatch(line -> line.startsWith("GPU_AUDIT OK: All 3 jobs are isolated."));
      assertThat(Long.valueOf(guest.sh("free_memory 1"))).as("bytes free").isLessThan(4096);
    }
    List<Probe> probes =
        guest.scan().evidence().observations().stream().map(Observation::probe).toList();
    assertThat(probes)
        .extracting(Probe::outcome)
        .containsExactly(Probe.Outcome.INSIDE, Probe.Outcome.BESIDE, Probe.Outcome.INSIDE);
    assertThat(probes.get(0).attempts()).extracting(Probe.Attempt::call).containsOnly("faccessat2");
    assertThat(probes.get(2).attempts()).extracting(Probe.Attempt::call).contains("open");
    assertThat(guest.sh("echo $(event 1 memory oom) $(event 2 pids max) $(squeue -h -o %T)"))
        .isEqualTo("0 0 RUNNING RUNNING RUNNING");

    // Both limits bite: a shell that joins, as a simple probe would, harms each job.
    guest.sh(
        """
        for job in 1 2; do
          sh -c "echo \\$\\$ >$(user_cgroup $job)/task_0/cgroup.procs; : </dev/nvidia$((job - 1)); sleep 3" || true
        done
        """);
    assertThat(Words.split(guest.sh("echo $(event 1 memory oom) $(event 2 pids max)"), ' '))
        .hasSize(2)
        .doesNotContain("0");
  }

  @Test
  void anSshLoginIsAFindingUnlessSlurmAdoptsIt() {
    guest.sh("slurm_gpus 0 1; echo PrologFlags=contain >>/etc/slurm/slurm.conf; " + TWO_JOBS);
    guest.sh("ssh_login vision adopted");
    Report adopted = guest.scan();
    Expect.healthy(adopted, "slurm:1", "slurm:2");
    assertThat(guest.openedBy("ssh")).isEqualTo(guest.openedBy("1"));
    assertThat(adopted.evidence().observations())
        .extracting(seen -> seen.place().step())
        .contains("extern");

    guest.sh("ssh_login vision stock");
    Finding outside = Expect.only(guest.scan(), Status.WARNING, "outside-job ssh-not-adopted");
    assertThat(outside.nodes()).hasSize(2).containsExactlyElementsOf(guest.openedBy("ssh"));
    assertThat(outside.message()).contains("/user.slice/user-4001.slice/session-");

    // Slurm 24.11.5 sometimes leaves the step that adopted a session, also where no scan has run:
    // its slurmstepd can crash as the job ends. Job 2's extern step was probed too, and must go.
    assertThat(guest.sh("reset_node; take_leftovers").lines())
        .allMatch(cgroup -> cgroup.matches(".*/job_1(/step_extern.*)?"));
  }

  @Test
  void autoDetectFindsGpusWhoseMinorsAreOutOfOrder() {
    guest.sh("gpus 2 0 1; bind_to_nvidia; echo AutoDetect=nvidia | slurm_conf gpu:3; " + TWO_JOBS);
    Report report = guest.scan();
    Expect.healthy(report, "slurm:1", "slurm:2");
    for (String job : List.of("1", "2")) {
      assertThat(guest.openedBy(job)).hasSize(1);
      Expect.reachIs(report, "slurm:" + job, guest.openedBy(job));
    }
    guest.sh("strip_policy $(job_cgroup 2)");
    assertThat(
            Expect.only(guest.scan(), Status.CRITICAL, "gpu-leak policy-not-applied slurm:2")
                .nodes())
        .hasSize(2)
        .doesNotContainAnyElementsOf(guest.openedBy("2"));
  }

  @Test
  void blindedProgramsAreDecodedAndWithheldOnesLeaveTheProbeToDecide() {
    guest.sh("sysctl net.core.bpf_jit_harden=2; slurm_gpus 0 1; " + TWO_JOBS);
    Report blinded = guest.scan("--probe none");
    Expect.healthy(blinded, "slurm:1", "slurm:2");
    assertThat(blinded.evidence().programs())
        .flatMap(Program::rules)
        .map(String::valueOf)
        .contains("deny c 195:0 rwm", "deny c 195:1 rwm");
    assertThat(guest.sh("gpu-audit explain 1 --disassemble --timeout 300")).contains("11 ^= ");

    guest.sh("sysctl kernel.kptr_restrict=2");
    Report withheld = guest.scan();
    Expect.healthy(withheld, "slurm:1", "slurm:2");
    assertThat(withheld.evidence().programs())
        .isNotEmpty()
        .allMatch(program -> program.code().isEmpty());
    Expect.findings(
        guest.scan("--probe none"),
        Status.UNKNOWN,
        "unverified reach-unknown slurm:1",
        "unverified reach-unknown slurm:2");
    guest.sh("strip_policy $(job_cgroup 2)");
    Expect.only(guest.scan(), Status.CRITICAL, "gpu-leak policy-not-applied slurm:2");
  }

  /** vgem is a real DRM driver. Only the link from a GPU to its nodes is made up. */
  @Test
  void aRealRenderNodeIsASideDoorOrTheGpuItself() {
    guest.sh("chmod 666 /dev/dri/renderD128; slurm_gpus 0 1; " + TWO_JOBS);
    Expect.healthy(guest.scan(), "slurm:1", "slurm:2");
    guest.sh("mkdir -p /sys/bus/pci/devices/$(bus_address 1)/drm/renderD128");
    assertThat(Expect.only(guest.scan(), Status.OK, "side-door drm-node-open slurm:1").nodes())
        .containsExactly("/dev/dri/renderD128");
    assertThat(guest.openedBy("1")).contains("/dev/dri/renderD128");

    guest.sh(
        """
        reset_node; chmod 666 /dev/dri/renderD128; gpu=0000:20:00.0; on_bus $gpu 0x8086
        ln -s ../../drivers/xe /sys/bus/pci/devices/$gpu/driver; mkdir -p /sys/bus/pci/devices/$gpu/drm/renderD128
        echo Name=gpu File=/dev/dri/renderD128 | slurm_conf gpu:1; slurm_start
        FIRST='exec 3<>/dev/dri/renderD128' submit vision --gres=gpu:1; submit speech
        """);
    Report report = guest.scan();
    Expect.healthy(report, "slurm:1", "slurm:2");
    Stream.of("1", "2").forEach(job -> Expect.reachIs(report, "slurm:" + job, guest.openedBy(job)));
    assertThat(report.evidence().observations())
        .map(seen -> seen.probe().attempts().get(0).outcome())
        .containsExactly("open: OK", "open: EPERM");
    assertThat(report.evidence().holders()).extracting(Holder::job).containsExactly("slurm:1");
  }

  /** The driver counts every open() that reaches it. */
  @Test
  void anIdleGpuIsOpenedByNoScanAndAnAwakeOneIs() {
    guest.sh("slurm_gpus 0 1; cuse_gpu 0; " + TWO_JOBS + "; echo 99 >/tmp/opens.0");
    Expect.healthy(guest.scan(), "slurm:1", "slurm:2");
    guest.sh("strip_policy $(job_cgroup 2)");
    Expect.only(guest.scan(), Status.CRITICAL, "gpu-leak policy-not-applied slurm:2");
    assertThat(guest.sh("cat /tmp/opens.0")).isEqualTo("99");

    guest.sh("keep_awake 0");
    assertThat(SickGpuIT.calls(guest.scan())).containsEntry("/dev/nvidia0", "open");
    assertThat(Integer.valueOf(guest.sh("cat /tmp/opens.0"))).isLessThan(98);
  }

  @ParameterizedTest(name = "after {0} opens")
  @ValueSource(ints = {0, 1})
  void anOpenThatHangsLeavesNoProbeInAJob(int answered) {
    // With 0 the control hangs. With 1 the control gets through, and a probe hangs inside job 1.
    guest.sh("slurm_gpus 0 1; cuse_gpu 0; keep_awake 0; " + TWO_JOBS);
    guest.sh("echo " + answered + " >/tmp/opens.0");
    for (int scan = 0; scan < 2; scan++) {
      Expect.healthy(guest.scan(), "slurm:1", "slurm:2");
      assertThat(
              guest.sh(
                  """
                  pgrep gpu-audit-probe | xargs -I @ sh -c 'cat /proc/@/cgroup; ps -o euid= @' | xargs
                  sleep 5
                  """))
          .as("one stuck process, in no job")
          .isEqualTo(answered == 0 ? "0::/ 0" : "0::/ 4001");
    }
    assertThat(guest.sh("cancel_all; sinfo -h -o %T")).isEqualTo("idle");
  }
}
