package gpuaudit.scheduler.gridengine;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.host.TestHost;
import gpuaudit.scheduler.Diagnoses;
import gpuaudit.scheduler.Scanned;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Made-up cells that have an RSMAP. */
class GridEngineTest {
  @TempDir Path root;

  private TestHost cell(String values, String settings) {
    return new TestHost(root)
        .daemon(10, "sge_execd", "sge_execd")
        .prints("qstat -help", "OCS 9.1.0\n")
        .prints("qconf -sconf", "prolog none\n" + settings + "\n")
        .prints("qconf -sc", "gpu g RSMAP <= YES\n")
        .prints("qconf -sql", "all.q\n")
        .prints("qconf -sq", "prolog NONE\n")
        .prints(
            "qconf -se",
            "hostname wren04\ncomplex_values "
                + values.replace("~", " \\\n  ")
                + "\nload_values devices=2\n");
  }

  /** Its cgroup allows /dev/nvidia0 only. */
  private static TestHost job(TestHost node, int number, String id) {
    String spool = "/spool/active_jobs/" + number + ".1";
    return node.daemon(10 + number, "sge_shepherd", "sge_shepherd")
        .link("/proc/" + (10 + number) + "/cwd", spool)
        .file(spool + "/addgrpid", "2000" + number)
        .file(spool + "/config", "job_owner=alice\n")
        .process(100 + number, 10 + number, "python", TestHost.ALICE, "/ocs.slice/" + number)
        .prints("qstat -j " + number, "resource_map 1: gpu=wren04=(" + id + ")\n");
  }

  @ParameterizedTest
  @CsvSource({
    "gpu=4(gpu0~gpu0 gpu1 gpu1),gpu0,gpu0,0",
    "gpu=4(gpu1 gpu1 gpu0 gpu0),gpu1,gpu1,0",
    "gpu=2(gpu0 gpu1),gpu0,gpu0,2",
    "gpu=2(/dev/nvidia0 GPU-abc00000),/dev/nvidia0,GPU-abc00000,2"
  })
  void twoJobsMayHoldAnIdThatTheMapRepeats(
      String values, String first, String second, int findings) {
    assertThat(Scanned.findings(job(job(cell(values, ""), 1, first), 2, second)))
        .hasSize(findings)
        .allMatch(it -> it.startsWith("shared-gpu double-allocation"));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          gpu=1(gpu0)                            | shepherd_cmd none | misconfigured gridengine-no-isolation
          gpu=1(gpu0[device=/dev/nvidia0])       | cgroups_params cpuset=true | misconfigured gridengine-no-isolation
          gpu=1(gpu0[device=/dev/nvidia0])       | cgroups_params devices=/dev/nvidia* |
          gpu=1(gpu0)                            | shepherd_cmd /opt/wrapper |
          slots=8,~gpu=1(gpu0[devices=/dev/nvidia0:rw]) | shepherd_cmd none |
          """)
  void anIdleNodeNeedsSomethingThatConfines(String values, String settings, String expected) {
    assertThat(Scanned.findings(cell(values, settings))).isEqualTo(Diagnoses.listed(expected));
  }

  @Test
  void aRunningJobShowsWhetherAnythingConfines() {
    TestHost node = job(cell("gpu=2(gpu0 gpu1)", ""), 1, "gpu0");
    assertThat(Scanned.findings(node)).isEmpty();

    node.file("/sys/fs/cgroup/devices/ocs.slice/1/devices.list", "c *:* rw\n");
    assertThat(Scanned.findings(node))
        .containsExactly("gpu-leak gridengine-no-isolation gridengine:1.1");

    node.prints("qstat -j 1", "resource_map 1: gpu=wren04=(gpu0 gpu1)\n");
    assertThat(Scanned.findings(node)).containsExactly("misconfigured gridengine-no-isolation");
  }
}
