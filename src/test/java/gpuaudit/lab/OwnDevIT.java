package gpuaudit.lab;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.lab.ReportJson.Finding;
import gpuaudit.lab.ReportJson.Report;
import gpuaudit.model.finding.Status;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Jobs and containers whose /dev is not the node's. */
class OwnDevIT {
  /**
   * {@code inside NODES CGROUP NAME} starts a process of vision there. NODES is a script that fills
   * its /dev.
   */
  private static final String INSIDE =
      """
      inside() {
        unshare -m bash -ec '. /lab/node.sh; mount -t tmpfs -o mode=755 own /dev; cd /dev; mknod -m 666 null c 1 3; eval "$1"
          process_in $2 vision "/lab/try-open /dev/nvidia[0-9] >/tmp/truth.$3"' bash "$@" >/dev/null
      }
      """;

  private static final String CONTROL = "mknod -m 666 nvidiactl c 195 255; ";

  private static Report scanAfter(Lab lab, String nodes) {
    lab.sh(
        INSIDE
            + "pkill -u vision || true; await sh -c '! pgrep -u vision'; inside '"
            + nodes
            + "' /jobs/a a");
    return lab.scan();
  }

  @OnV1AndV2
  void itsOwnNodesModesDecide(Lab.Layout layout) {
    try (Lab lab = Lab.start(layout)) {
      lab.sh(
          """
          gpus 0 1
          sed -i 's/ModifyDeviceFiles: 1/ModifyDeviceFiles: 0/' $NVIDIA/params
          chmod 660 /dev/nvidia*[01l]
          deny /jobs/a 195:1
          declare_job a /dev/nvidia0
          """);
      String both = CONTROL + "mknod -m 666 nvidia0 c 195 0; mknod -m %s nvidia1 c 195 1";

      Expect.healthy(scanAfter(lab, both.formatted(666)), "declared:a");
      assertThat(lab.openedBy("a")).containsExactly("/dev/nvidia0");

      lab.sh("strip_policy $CGROUPS/jobs/a");
      Report leak = scanAfter(lab, both.formatted(666));
      Expect.only(leak, Status.CRITICAL, "gpu-leak no-policy declared:a");
      Expect.reachIs(leak, "declared:a", lab.openedBy("a"));
      lab.keepOn(Lab.Layout.V2, "declared-v2-own-dev-leak");

      lab.sh("chmod 666 /dev/nvidia*[01l]");
      Expect.healthy(scanAfter(lab, both.formatted(600)), "declared:a");
      assertThat(lab.openedBy("a")).containsExactly("/dev/nvidia0");
      Expect.findings(
          scanAfter(lab, CONTROL + "mknod -m 600 nvidia0 c 195 0"),
          Status.CRITICAL,
          "gpu-leak no-policy declared:a",
          "locked-out file-mode-denies declared:a");
    }
  }

  @Test
  void aNodeThatIsMissingOrStaleLocksItOutAndNoLinkIsFollowed() {
    try (Lab lab = Lab.start(Lab.Layout.V2)) {
      lab.sh(
          """
          gpus 0 1
          deny /jobs/a 195:1
          declare_job a /dev/nvidia0
          mknod -m 666 /tmp/real c 195 0
          """);

      Expect.healthy(scanAfter(lab, CONTROL + "mknod -m 666 nvidia1 c 195 0"), "declared:a");
      assertThat(
              Expect.only(
                      scanAfter(lab, "ln -s /tmp/real nvidia0; mkfifo nvidiactl"),
                      Status.WARNING,
                      "locked-out node-not-in-dev declared:a")
                  .nodes())
          .containsExactly("/dev/nvidia0", "/dev/nvidiactl");
      Finding stale =
          Expect.only(
              scanAfter(lab, "mknod -m 666 nvidia0 c 195 0; mknod -m 666 nvidiactl c 194 255"),
              Status.WARNING,
              "locked-out node-stale declared:a");
      assertThat(stale.evidence())
          .contains("own /dev: on /dev/nvidiactl, that name has the numbers c 194:255");

      // A sandbox with no GPU, beside the job's real work.
      lab.sh(INSIDE + "pkill -u vision; process_in /jobs/a vision; inside : /jobs/a a");
      Expect.healthy(lab.scan(), "declared:a");
    }
  }

  @Test
  void ofTwoTasksInADevThatWasBuiltForTheFirstTheSecondHasNoGpu() {
    try (Lab lab = Lab.withSlurm(Lab.Layout.V2)) {
      lab.sh("slurm_gpus 0 1; slurm_start; submit vision --gres=gpu:2");
      String tasks =
          INSIDE
              + """
              step=$(job_cgroup 1)/step_0/user; step=${step#$CGROUPS}
              for task in 0 1; do
                [ ! -e $CGROUPS$step/task_$task ] || xargs kill <$CGROUPS$step/task_$task/cgroup.procs
                deny $step/task_$task 195:$((1 - task)); inside '%s' $step/task_$task $task
              done
              """;
      String first = CONTROL + "mknod -m 666 nvidia0 c 195 0";

      lab.sh(tasks.formatted(first));
      assertThat(lab.openedBy("1")).isEmpty();
      assertThat(
              Expect.only(lab.scan(), Status.WARNING, "locked-out node-not-in-dev slurm:1").nodes())
          .containsExactly("/dev/nvidia1");

      lab.sh(tasks.formatted(first + "; mknod -m 666 nvidia1 c 195 1"));
      assertThat(lab.openedBy("1")).containsExactly("/dev/nvidia1");
      Expect.healthy(lab.scan(), "slurm:1");
    }
  }

  @Tag("slow")
  @ParameterizedTest
  @CsvSource({
    "PrivateDevices=yes, ''",
    "DeviceAllow=/dev/nvidia1, -p DeviceAllow=/dev/nvidia0 -p DeviceAllow=/dev/nvidiactl"
  })
  void aUnitsSettingIsNamed(String setting, String mended) {
    try (Lab lab = Lab.onSid(Lab.Layout.V2)) {
      String run =
          "systemd-run --unit work -p DefaultDependencies=no --uid vision %s sleep 600; await pgrep"
              + " -u vision -x sleep";
      lab.sh(
          """
          . /lab/systemd.sh
          systemd_start
          gpus 0 1
          mkdir -p /run/gpu-audit/allocations
          printf 'job=a\\ncgroup=/system.slice/work.service\\ngpus=/dev/nvidia0,/dev/nvidia1\\n' >/run/gpu-audit/allocations/a
          %s
          """
              .formatted(run.formatted("-p " + setting)));

      assertThat(
              Expect.only(lab.scan(), Status.WARNING, "locked-out unit-denies declared:a")
                  .message())
          .contains(setting, "work.service");

      lab.sh(
          """
          systemctl stop work
          %s
          """
              .formatted(run.formatted(mended.isEmpty() ? "" : "-p " + setting + " " + mended)));
      Expect.healthy(lab.scan(), "declared:a");
    }
  }
}
