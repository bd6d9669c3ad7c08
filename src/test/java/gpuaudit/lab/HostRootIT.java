package gpuaudit.lab;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.lab.ReportJson.Report;
import gpuaudit.model.finding.Status;
import java.util.List;
import org.junit.jupiter.api.Test;

/** An auditor in a container must say what one on the node says. */
class HostRootIT {
  private static final String HOST_PIDS = "bash /lab/in-container.sh host-pids ";
  private static final String OWN_PIDS = "bash /lab/in-container.sh own-pids ";
  private static final String SCAN = "gpu-audit scan --format json";

  @OnV1AndV2
  void aScanFromAContainerIsTheNodesOwn(Lab.Layout layout) {
    try (Lab lab = Lab.withSlurm(layout)) {
      lab.sh(
          """
          slurm_gpus 0 1
          slurm_start
          submit vision --gres=gpu:1
          submit speech --gres=gpu:1
          strip_policy $(job_cgroup 2)
          """);
      Report onNode = lab.scan();
      Expect.only(onNode, Status.CRITICAL, "gpu-leak policy-not-applied slurm:2");
      for (String scan : List.of(HOST_PIDS + SCAN, OWN_PIDS + SCAN + " --host-root /host")) {
        Report inside = lab.report(scan);
        assertThat(inside.findings()).as(scan).isEqualTo(onNode.findings());
        assertThat(inside.jobs()).as(scan).isEqualTo(onNode.jobs());
        assertThat(inside.host().name()).isEqualTo("gpu01");
      }
    }
  }

  @Test
  void everyCommandTakesTheHostsRootAndKeepsItsOwnFiles() {
    try (Lab lab = Lab.start(Lab.Layout.V2)) {
      lab.sh(
          """
          gpus 0 1
          declare_job 7 /dev/nvidia0
          deny /jobs/7 195:1
          process_in /jobs/7 vision
          mkdir -p /etc/gpu-audit /tmp/files
          echo 'expect: {gpus: 3}' >/etc/gpu-audit/config.yaml
          echo 'expect: {gpus: 2}' >/tmp/files/config.yaml
          """);
      String inside = OWN_PIDS + "gpu-audit %s --host-root /host";
      assertThat(lab.report(inside.formatted("scan --format json")).findings())
          .as("by the node's config")
          .isNotEmpty()
          .isEqualTo(lab.scan().findings());
      lab.sh("rm /etc/gpu-audit/config.yaml");
      for (String command : List.of("devices", "who", "explain declared:7")) {
        assertThat(lab.sh(inside.formatted(command))).isEqualTo(lab.sh("gpu-audit " + command));
      }
      assertThat(
              lab.sh(inside.formatted("check --config /files/config.yaml --output /files/a.json")))
          .startsWith("GPU_AUDIT OK");
      assertThat(lab.sh(HOST_PIDS + "gpu-audit check --from /files/a.json"))
          .startsWith("GPU_AUDIT OK");
      lab.sh(inside.formatted("capture --output /files/node.zip"));
      Expect.healthy(lab.scan("--replay /tmp/files/node.zip"), "declared:7");

      assertThat(lab.run(HOST_PIDS + SCAN + " --host-root /files").err())
          .contains("/files is not this node's root directory");
      assertThat(lab.run(SCAN + " --host-root /nowhere").err())
          .contains("/nowhere is not a directory");
      for (String capability : List.of("sys_admin", "sys_chroot")) {
        Report blind = lab.report(HOST_PIDS + "setpriv --bounding-set -" + capability + " " + SCAN);
        assertThat(blind.status()).isEqualTo(Status.UNKNOWN);
        assertThat(blind.text()).containsIgnoringCase("needs CAP_" + capability);
      }
    }
  }
}
