package gpuaudit.lab;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.lab.ReportJson.Finding;
import gpuaudit.lab.ReportJson.Report;
import gpuaudit.model.finding.Status;
import java.nio.file.Files;
import java.util.List;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;

/** How NVIDIA's nodes come about, held against what the real nvidia-modprobe does for a user. */
class DeviceNodesIT {
  private static final String CAPABILITY = "/dev/nvidia-caps/nvidia-cap";

  private static Lab start(String... programs) {
    Lab.require(
        Files.exists(Lab.CACHE.resolve("nvidia-modprobe")),
        "./run-tests, as root, fetches nvidia-modprobe");
    Lab lab = Lab.start(Lab.Layout.V2, programs);
    lab.sh(". /lab/driver.sh; real_modprobe");
    return lab;
  }

  @Test
  void aDriverThatLeavesNodesAloneMakesNoneAndTheFixSaysHowTo() {
    try (Lab lab = start()) {
      lab.sh(
          """
          gpus 0 1
          chown vision /dev/nvidia0
          chmod 660 /dev/nvidia[01]
          process_in /jobs/a vision
          declare_job a /dev/nvidia0
          """);
      String fix =
          Expect.only(
                  lab.scan(), Status.WARNING, "permissions-reset modify-device-files declared:a")
              .fix();
      assertThat(lab.sh("run_as vision nvidia-modprobe -c 1; stat -c %a /dev/nvidia1"))
          .isEqualTo("666");

      // The fix's setting, after a boot.
      assertThat(fix).contains("NVreg_ModifyDeviceFiles=0");
      assertThat(
              lab.sh(
                  """
                  sed -i 's/ModifyDeviceFiles: 1/ModifyDeviceFiles: 0/' $NVIDIA/params; rm /dev/nvidia{0,1,ctl}
                  run_as vision nvidia-modprobe -c 0 -c 1 -c 255 || true; find /dev -maxdepth 1 -name 'nvidia*' -type c
                  """))
          .isEmpty();
      assertThat(
              Expect.only(lab.scan(), Status.WARNING, "locked-out device-node-missing declared:a")
                  .nodes())
          .containsExactly("/dev/nvidia0");

      List<String> commands =
          Pattern.compile("`(mknod [^`]+)`")
              .matcher(fix)
              .results()
              .map(command -> command.group(1))
              .toList();
      lab.sh(
          String.join(
              "; ",
              commands.get(0),
              commands.get(1).replace("N", "0"),
              commands.get(1).replace("N", "1"),
              "chown vision /dev/nvidia0; run_as vision nvidia-modprobe -c 1"));
      Expect.healthy(lab.scan(), "declared:a");
    }
  }

  @Test
  void capabilitiesWithAnOldMajorCanBeRemadeByAnyUser() {
    try (Lab lab = start("slurmd")) {
      lab.sh(
          """
          gpus 0
          mig 0 3 4 | slurm_conf gpu:2
          slurm_start
          submit vision --gres=gpu:1
          . /lab/driver.sh
          reload_driver 509
          """);
      Finding stale =
          Expect.only(lab.scan(), Status.CRITICAL, "gpu-leak stale-device-node slurm:1");
      assertThat(stale.nodes()).containsExactly(CAPABILITY + 39, CAPABILITY + 40);

      lab.sh("sed -i 's/Modify: 1/Modify: 0/' $NVIDIA/capabilities/gpu0/mig/gi4/access");
      Expect.healthy(lab.scan(), "slurm:1");

      assertThat(stale.fix()).contains("`nvidia-modprobe -f FILE`");
      assertThat(
              lab.sh(
                  """
                  sed -i 's/Modify: 0/Modify: 1/' $NVIDIA/capabilities/gpu0/mig/gi4/access
                  job=$(job_cgroup 1)/step_batch/user/task_0; remake='find /proc/driver/nvidia/capabilities -name access -exec nvidia-modprobe -f {} ";"'
                  (echo $BASHPID >$job/cgroup.procs; run_as vision sh -c "$remake; /lab/try-open /dev/nvidia0 /dev/nvidia-caps/* >/tmp/truth.remade")
                  stat -c %Hr /dev/nvidia-caps/nvidia-cap40
                  """))
          .isEqualTo("509");
      assertThat(lab.openedBy("remade")).containsAll(stale.nodes());
      Expect.only(lab.scan(), Status.CRITICAL, "gpu-leak job-predates-nodes slurm:1");

      lab.sh("cancel_all; slurm_restart; submit vision --gres=gpu:1");
      Expect.healthy(lab.scan(), "slurm:2");
    }
  }

  @Test
  void theFirstJobAfterABootIsOlderThanTheNodes() {
    try (Lab lab = start()) {
      lab.sh(
          """
          gpus 0 1
          rm /dev/nvidia[01]
          process_in /jobs/a vision 'sleep 0.1; nvidia-modprobe -c 0 -c 1'
          declare_job a /dev/nvidia0
          """);
      // The second job has the same leak, and no such excuse. A new mode makes no node younger.
      lab.sh(
          """
          process_in /jobs/b speech
          declare_job b /dev/nvidia1
          sleep 0.1
          chmod 666 /dev/nvidia[01]
          """);
      Report report = lab.scan();
      Expect.findings(
          report,
          Status.CRITICAL,
          "gpu-leak job-predates-nodes declared:a",
          "gpu-leak no-policy declared:b");
      assertThat(Expect.about(report, "declared:a").fix()).startsWith("Make the nodes at boot");
    }
  }
}
