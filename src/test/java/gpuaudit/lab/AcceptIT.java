package gpuaudit.lab;

import static gpuaudit.lab.Expect.cases;
import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.lab.ReportJson.Report;
import gpuaudit.model.finding.Status;
import java.util.List;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;

/** The acceptance test, with real canaries through real Slurm. */
class AcceptIT {
  private static final String ACCEPT = "gpu-audit accept --as vision --format json ";

  private static void allPass(Report report) {
    assertThat(cases(report))
        .as(report.cases().toString())
        .containsExactly(
            "no-gpu passed",
            "one-gpu passed",
            "several-gpus passed",
            "narrow-step passed",
            "every-gpu passed",
            "srun passed",
            "salloc passed",
            "gpus-per-task passed",
            "ssh passed",
            "release passed");
    assertThat(report.status()).isEqualTo(Status.OK);
  }

  @OnV1AndV2
  void aHealthyNodePassesAndOneWithConstrainDevicesOffFails(Lab.Layout layout) {
    try (Lab lab = Lab.withSlurm(layout)) {
      lab.sh("slurm_gpus 0 1 2 3; slurm_start; submit vision -J gpu-audit");
      assertThat(
              lab.sh(
                  """
                  gpu-audit accept --as vision --dry-run --partition main -- --comment=x
                  squeue -h -o %A
                  """))
          .contains(
              "one-gpu: /usr/bin/sbatch ", "--partition=main --comment=x", "every-gpu, 4 times")
          .endsWith("\n1");

      allPass(lab.report(ACCEPT + "--output /tmp/a.xml --output /tmp/a.html --output /tmp/a.txt"));
      assertThat(lab.sh("squeue -h -o %A; ls /run/gpu-audit | grep accept || true"))
          .as("only the user's own job is left")
          .isEqualTo("1");
      assertThat(lab.sh("cat /tmp/a.xml"))
          .contains("failures=\"0\"", "classname=\"gpu01.accept\" name=\"every-gpu\"");
      assertThat(lab.sh("cat /tmp/a.html"))
          .contains(
              "acceptance test",
              "Slurm 22.05",
              "NVIDIA 535.216.03",
              System.getProperty("os.version"),
              "Signed off by",
              "<h3 id=\"not-tested\">",
              "<li>Computation, GPU memory",
              "<li>Whether the driver starts GPUs 0, 1, 2 and 3.");
      Expect.fitsATerminal(lab.sh("cat /tmp/a.txt"));

      lab.sh("cancel_all; sed -i /ConstrainDevices/d /etc/slurm/cgroup.conf; slurm_restart");
      Report broken = lab.report(ACCEPT);
      assertThat(broken.status()).isEqualTo(Status.CRITICAL);
      assertThat(cases(broken))
          .contains(
              "no-gpu failed slurm-constrain-devices-off",
              "one-gpu failed slurm-constrain-devices-off",
              "every-gpu failed slurm-constrain-devices-off");
    }
  }

  @Test
  void undercountedMigFailsAndASmallNodeTakesRounds() {
    try (Lab lab = Lab.withSlurm(Lab.Layout.V2)) {
      lab.sh(
          """
          gpus 0 1
          { mig 0 3 4 5; mig 1 3 4 5; } | slurm_conf gpu:2
          sed -i s/CPUs=128/CPUs=3/ /etc/slurm/slurm.conf
          slurm_start
          """);
      Report report = lab.report(ACCEPT);
      assertThat(cases(report))
          .contains(
              "one-gpu failed slurm-gres-incomplete", "every-gpu failed slurm-gres-incomplete");
      assertThat(report.cases().get(4).message())
          .startsWith("The scheduler never hands out MIG instances 0/5/0, 1/3/0");

      PrintedFix.apply(lab, report.findings().get(0));
      Report mended = lab.report(ACCEPT);
      allPass(mended);
      assertThat(
              mended.jobs().stream()
                  .filter(job -> job.given().size() == 1)
                  .map(job -> job.given().get(0))
                  .distinct())
          .hasSize(6);
    }
  }

  @Test
  void obstaclesAreNamedAndCanariesAreAlwaysCancelled() {
    try (Lab lab = Lab.withSlurm(Lab.Layout.V1)) {
      lab.sh("slurm_gpus 0; slurm_start; scontrol update NodeName=gpu01 State=DRAIN Reason=new");
      String advice =
          Expect.only(lab.report(ACCEPT), Status.UNKNOWN, "unverified node-unavailable").fix();
      List<String> commands =
          Pattern.compile("`([^`]+)`")
              .matcher(advice)
              .results()
              .map(found -> found.group(1))
              .toList();
      lab.sh(commands.get(0) + "; " + commands.get(1));
      Report reserved = lab.report(commands.get(2) + " --format json");
      assertThat(cases(reserved))
          .containsExactly(
              "no-gpu passed",
              "one-gpu passed",
              "several-gpus skipped not-applicable",
              "narrow-step skipped not-applicable",
              "every-gpu passed",
              "srun passed",
              "salloc passed",
              "gpus-per-task passed",
              "ssh passed",
              "release passed");
      assertThat(reserved.status()).isEqualTo(Status.OK);
      lab.sh("scontrol delete ReservationName=accept-gpu01");

      Report held = lab.report(ACCEPT + "--wait 2 -- --hold");
      assertThat(held.status()).isEqualTo(Status.UNKNOWN);
      assertThat(held.cases().get(0).message()).contains("stayed pending: JobHeldUser");
      assertThat(cases(lab.report(ACCEPT + "--partition nowhere")))
          .contains("one-gpu unknown submit-failed");
      assertThat(lab.report("gpu-audit accept --as nobody-such --format json").summary())
          .contains("no user nobody-such");

      assertThat(
              lab.sh(
                  """
                  set -m; gpu-audit accept --as vision -- --hold 2>/dev/null &
                  await sh -c 'squeue -h | grep -c . | grep -x 2'
                  kill -INT -- -$!; wait $! || true
                  squeue -h; ls /run/gpu-audit | grep accept || true
                  """))
          .isEmpty();
    }
  }

  @Test
  void aCaseThatSitePolicyRefusesIsSkipped() {
    try (Lab lab = Lab.withSlurm(Lab.Layout.V2)) {
      lab.sh(
          """
          slurm_gpus 0 1; echo JobSubmitPlugins=lua >>/etc/slurm/slurm.conf
          cat >/etc/slurm/job_submit.lua <<'LUA'
          function slurm_job_submit(job, partitions, uid)
            if job.tres_per_node ~= nil then return slurm.SUCCESS end
            slurm.log_user("GPU nodes are for GPU jobs")
            return slurm.ERROR
          end
          function slurm_job_modify(job, record, partitions, uid) return slurm.SUCCESS end
          LUA
          slurm_start
          """);
      Report report = lab.report(ACCEPT);
      assertThat(cases(report))
          .startsWith("no-gpu skipped refused", "one-gpu passed")
          .contains("every-gpu passed");
      assertThat(report.cases().get(0).message()).contains("GPU nodes are for GPU jobs");
      assertThat(report.summary())
          .isEqualTo("Accepted: 8 cases passed; skipped no-gpu and gpus-per-task.");
    }
  }

  /**
   * Outside their own file systems, a pty master's driver answers EIO, and an unused misc minor
   * ENODEV.
   */
  @Test
  void aGpuThatItsDriverRefusesOrThatIsLostFails() {
    try (Lab lab = Lab.withSlurm(Lab.Layout.V2)) {
      lab.sh(
          """
          slurm_gpus 0 1 2; holdable /dev/nvidia0 7; rm /dev/nvidia[12]
          mknod -m 666 /dev/nvidia1 c 128 200; mknod -m 666 /dev/nvidia2 c 10 4000; slurm_start
          """);
      Report refused = lab.report(ACCEPT);
      assertThat(refused.status()).isEqualTo(Status.CRITICAL);
      assertThat(cases(refused))
          .contains("every-gpu failed driver-refuses", "one-gpu skipped not-run");
      assertThat(refused.cases().get(4).message())
          .contains("GPU 1 (/dev/nvidia1) with EIO", "GPU 2 (/dev/nvidia2) with ENODEV")
          .doesNotContain("GPU 0");
      assertThat(lab.sh("squeue -h -t all; pgrep gpu-audit || true")).isEmpty();

      lab.sh("rm -r $NVIDIA/gpus/$(bus_address 2)");
      assertThat(cases(lab.report(ACCEPT))).contains("every-gpu failed gpu-unavailable");
      lab.sh("rm -r /sys/bus/pci/devices/$(bus_address 2)");
      assertThat(cases(lab.report(ACCEPT))).contains("every-gpu failed gpus-differ");
      lab.sh("scontrol update NodeName=gpu01 State=DRAIN Reason='count too low'");
      assertThat(lab.report(ACCEPT).summary()).isEqualTo("Not accepted: every-gpu failed.");
    }
  }

  /** An accelerator is not woken, so only its canary can find this out. */
  @Test
  void aCanaryThatItsOwnGpuRefusesFails() {
    try (Lab lab = Lab.withSlurm(Lab.Layout.V2)) {
      lab.sh(
          """
          on_bus 0000:4d:00.0 0x1da3; mkdir -p /sys/class/accel/accel0 /dev/accel; mknod -m 666 /dev/accel/accel0 c 128 200
          ln -s /sys/bus/pci/devices/0000:4d:00.0 /sys/class/accel/accel0/device
          echo Name=gpu File=/dev/accel/accel0 | slurm_conf gpu:1; slurm_start
          """);
      Report report = lab.report(ACCEPT);
      assertThat(cases(report))
          .contains(
              "no-gpu passed", "one-gpu failed driver-refuses", "every-gpu failed driver-refuses");
      assertThat(report.cases().get(1).message())
          .endsWith("/dev/accel/accel0: Input/output error.");
    }
  }
}
