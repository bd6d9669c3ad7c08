package gpuaudit.scheduler.oar;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.host.TestHost;
import gpuaudit.scheduler.Diagnoses;
import gpuaudit.scheduler.Scanned;
import java.nio.file.Path;
import java.util.regex.Matcher;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What the lab's OAR of one node, with its server beside it, can't show. */
class OarTest {
  @TempDir Path root;

  /** The job's cgroup allows /dev/nvidia0 only. */
  private TestHost job(String cgroup, String resources) {
    return new TestHost(root)
        .process(100, 1, "python", TestHost.ALICE, cgroup)
        .file("/var/lib/oar/7_resources", resources.replace('~', '\n'));
  }

  @ParameterizedTest(name = "{0}")
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '"',
      textBlock =
          """
          a short name | network_address = 'wren04' , gpudevice = '/dev/nvidia0'~network_address = 'wren040' , gpudevice = '/dev/nvidia1' |
          an alias | network_address = 'ib-4' , gpudevice = '/dev/nvidia0'~network_address = 'flex' , type = 'licence' |
          a core each | network_address = 'wren04' , gpudevice = '/dev/nvidia0'~network_address = 'wren04' , gpudevice = '/dev/nvidia0' |
          a minor | network_address = 'wren04' , gpudevice = '0' |
          two in one | network_address = 'wren04' , gpudevice = '/dev/nvidia0+/dev/nvidia1' | locked-out policy-denies oar:7
          no GPU | network_address = 'wren04' , gpudevice = '/dev/null' | gpu-leak partial-policy oar:7
          two aliases | network_address = 'ib-4'~network_address = 'ib-5' | unverified allocation-unknown oar:7
          an empty file | "" | unverified allocation-unknown oar:7
          """)
  void theAllocationIsThisNodesPartOfTheResourceFile(
      String name, String resources, String expected) {
    assertThat(
            Scanned.findings(
                job("/oar.slice/oar-u4001.slice/oar-u4001-j7.slice/a.scope", resources)))
        .isEqualTo(Diagnoses.listed(expected));
  }

  @ParameterizedTest
  @CsvSource({
    "/oar/alice_b_7,7",
    "/hpc.slice/hpc-u5.slice/hpc-u5-j7.slice/hpc-u5-j7-t1.slice,7",
    "/oar.slice/oar-u5.slice/oar-u5-j7.slice/a.scope/oar/alice_8,7",
    "/oar.slice/oar-u5.slice,",
    "/oar.slice/oar-u5.slice/oar-u6-j7.slice,",
    "/roar/a_7,"
  })
  void aCgroupNamesItsJob(String path, String id) {
    Matcher match = Oar.JOB_CGROUP.matcher(path);
    assertThat(match.matches() ? match.group("id") : null).isEqualTo(id);
  }

  @Test
  void awayFromTheServerACopyOfTheScriptSaysNothing() {
    TestHost node =
        job("/oar/alice_7", "network_address = 'wren04' , gpudevice = '/dev/nvidia0'")
            .file("/etc/oar/job_resource_manager.pl", "my $Enable_devices_cg = \"NO\";\n");
    assertThat(Scanned.findings(node)).isEmpty();

    node.file("/sys/fs/cgroup/devices/oar/alice_7/devices.list", "c *:* rw\n");
    assertThat(Scanned.findings(node)).containsExactly("gpu-leak oar-devices-off oar:7");
  }

  @Test
  void aDeclaredRecordStillComesFirst() {
    TestHost node =
        job("/oar/alice_7", "")
            .file(
                "/run/gpu-audit/allocations/7", "job=7\ncgroup=/oar/alice_7\ngpus=/dev/nvidia0\n");

    assertThat(Scanned.findings(node)).isEmpty();
    assertThat(Scanned.report(node).evidence().jobs())
        .map(job -> job.id().toString())
        .containsExactly("declared:7");
  }
}
