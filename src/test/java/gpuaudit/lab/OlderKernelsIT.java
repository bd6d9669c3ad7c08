package gpuaudit.lab;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.lab.ReportJson.Finding;
import gpuaudit.lab.ReportJson.JobResult;
import gpuaudit.lab.ReportJson.Probe;
import gpuaudit.lab.ReportJson.Report;
import gpuaudit.model.finding.Status;
import org.junit.jupiter.api.Test;

/** Kernels that lack or refuse a system call, as a seccomp filter makes this one seem. */
class OlderKernelsIT {
  private static final String NODE =
      "gpus 0 1 2; deny /jobs/a 195:1 195:2; process_in /jobs/a vision; declare_job a /dev/nvidia0;"
          + " deny /jobs/b 195:2; process_in /jobs/b speech; declare_job b /dev/nvidia1";

  /**
   * ENOSYS for what RHEL 8 may lack: pidfds, the new mount calls, clone3, close_range, faccessat2.
   */
  private static final String RHEL_8 =
      "/lab/without-call 38 424,430,431,432,434,435,436,439 gpu-audit scan --format json ";

  @OnV1AndV2
  void withoutFaccessat2TheProbeUsesAccess(Lab.Layout layout) {
    try (Lab lab = Lab.start(layout)) {
      lab.sh(NODE);
      Report report = lab.report(RHEL_8 + "--probe access");
      assertThat(Expect.only(report, Status.CRITICAL, "gpu-leak partial-policy declared:b").nodes())
          .containsExactly("/dev/nvidia0");
      assertThat(report.evidence().observations())
          .flatMap(seen -> seen.probe().attempts())
          .extracting(Probe.Attempt::call)
          .containsOnly("access");
      Expect.only(lab.report(RHEL_8), Status.CRITICAL, "gpu-leak partial-policy declared:b");

      // access() must answer as the user, not as root.
      lab.sh(
          """
          sed -i 's/ModifyDeviceFiles: 1/ModifyDeviceFiles: 0/' $NVIDIA/params
          chown vision /dev/nvidia0
          chmod 600 /dev/nvidia0
          """);
      Expect.healthy(lab.report(RHEL_8 + "--probe access"), "declared:a", "declared:b");

      // With no stand-in for a missing node, only a policy that can be read will do.
      lab.sh(
          "rm /dev/nvidia2; sed -i 's/ModifyDeviceFiles: 0/ModifyDeviceFiles: 1/' $NVIDIA/params");
      assertThat(lab.report(RHEL_8).jobs())
          .extracting(JobResult::verdict)
          .containsOnly(
              layout == Lab.Layout.V2 ? JobResult.Verdict.ISOLATED : JobResult.Verdict.UNVERIFIED);
    }
  }

  @Test
  void whereBpfIsRefusedTheProbeDecides() {
    try (Lab lab = Lab.start(Lab.Layout.V2)) {
      lab.sh(NODE);
      String refusing =
          "/lab/without-call 1 "
              + (System.getProperty("os.arch").equals("aarch64") ? 280 : 321)
              + " gpu-audit scan --format json ";
      Finding finding =
          Expect.only(lab.report(refusing), Status.CRITICAL, "gpu-leak partial-policy declared:b");
      assertThat(finding.evidence()).anyMatch(line -> line.contains("could not be listed (EPERM)"));
      Expect.findings(
          lab.report(refusing + "--probe none"),
          Status.UNKNOWN,
          "unverified reach-unknown declared:a",
          "unverified reach-unknown declared:b");
    }
  }
}
