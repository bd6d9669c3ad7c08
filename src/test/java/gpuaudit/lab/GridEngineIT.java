package gpuaudit.lab;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.lab.ReportJson.Report;
import gpuaudit.model.finding.Status;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Real Grid Engine, whose jobs have no cgroup. */
class GridEngineIT {
  private static final String KEEP_MODES =
      "sed -i 's/ModifyDeviceFiles: 1/ModifyDeviceFiles: 0/' $NVIDIA/params";

  private static Lab lab() {
    return Lab.start(Lab.Layout.V2, "sge_qmaster", "sge_execd", "qsub");
  }

  @Test
  void aPrologsChgrpIsolatesUnlessTheDriverResetsIt() {
    try (Lab lab = lab()) {
      lab.sh("gpus 0 1 2; sge_start chgrp");
      Expect.only(lab.scan(), Status.WARNING, "permissions-reset modify-device-files");
      lab.sh("chmod 666 /dev/nvidia[0-9]");
      Expect.only(lab.scan(), Status.WARNING, "permissions-reset modify-device-files");

      lab.sh(
          "chmod 660 /dev/nvidia[0-9]; sge_job vision gpu; sge_job speech gpu; sge_job speech cpu");
      Report report = lab.scan();
      Expect.findings(
          report,
          Status.WARNING,
          Stream.of(1, 2, 3)
              .map(job -> "permissions-reset modify-device-files gridengine:" + job + ".1")
              .toArray(String[]::new));
      lab.keep("gridengine-permissions-reset");
      assertThat(report.findings().get(0).fix()).contains("NVreg_ModifyDeviceFiles=0");
      Stream.of("1.1", "2.1", "3.1")
          .forEach(job -> Expect.reachIs(report, "gridengine:" + job, lab.openedBy(job)));

      lab.sh("cp $NVIDIA/params /tmp; " + KEEP_MODES);
      Expect.healthy(lab.scan(), "gridengine:1.1", "gridengine:2.1", "gridengine:3.1");

      // What nvidia-modprobe does.
      lab.sh(
          "cp /tmp/params $NVIDIA; chown root:root /dev/nvidia[0-9]; chmod 666 /dev/nvidia[0-9]");
      Expect.findings(
          lab.scan(),
          Status.CRITICAL,
          "permissions-reset modify-device-files",
          "shared-gpu gridengine-nodes-open gridengine:1.1",
          "shared-gpu gridengine-nodes-open gridengine:2.1",
          "shared-gpu gridengine-nodes-open gridengine:3.1");
    }
  }

  @Test
  void withNoIsolationTwoUsersShareEveryGpu() {
    try (Lab lab = lab()) {
      lab.sh("gpus 0 1; sge_start none");
      Expect.only(lab.scan(), Status.WARNING, "misconfigured gridengine-no-isolation");
      lab.sh("sge_job vision gpu");
      Expect.findings(
          lab.scan(),
          Status.WARNING,
          "misconfigured gridengine-no-isolation",
          "unverified nothing-allocates gridengine:1.1");

      lab.sh(
          """
          mkdir -p /run/gpu-audit/allocations
          printf 'job=1\\ngpus=/dev/nvidia1\\ngid=%s\\n' $(cat /var/spool/gridengine/execd/*/active_jobs/1.1/addgrpid) >/run/gpu-audit/allocations/1
          """);
      assertThat(
              Expect.only(
                      lab.scan(),
                      Status.CRITICAL,
                      "gpu-leak gridengine-no-isolation gridengine:1.1")
                  .nodes())
          .containsExactly("/dev/nvidia0");

      lab.sh("rm -r /run/gpu-audit; sge_job speech gpu");
      Report report = lab.scan();
      Expect.findings(
          report,
          Status.CRITICAL,
          "shared-gpu gridengine-no-isolation gridengine:1.1",
          "shared-gpu gridengine-no-isolation gridengine:2.1");
      lab.keep("gridengine-no-isolation");
      assertThat(report.findings().get(0).nodes()).containsExactlyElementsOf(lab.openedBy("1.1"));
    }
  }
}
