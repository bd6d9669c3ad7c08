package gpuaudit.scheduler.pbs;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.host.TestHost;
import gpuaudit.model.finding.Finding;
import gpuaudit.model.finding.Rule;
import gpuaudit.scheduler.Diagnoses;
import gpuaudit.scheduler.Scanned;
import gpuaudit.text.Words;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PbsTest {
  private static final String HOOKS = "/var/spool/pbs/mom_priv/hooks/";

  @TempDir Path root;

  private TestHost mom(String devices) {
    return new TestHost(root)
        .daemon(10, "pbs_mom", "pbs_mom")
        .file(HOOKS + "pbs_cgroups.CF", "{\"cgroup\": {\"devices\": {" + devices + "}}}");
  }

  @ParameterizedTest
  @CsvSource({
    "'enabled=false\r\n',misconfigured pbs-devices-off",
    "'enabled=true\n',",
    "'debug=false\n',"
  })
  void theHookItselfMayBeOff(String line, String expected) {
    TestHost node = mom("\"enabled\": true").file(HOOKS + "pbs_cgroups.HK", "type=site\n" + line);

    assertThat(Scanned.findings(node)).isEqualTo(Diagnoses.listed(expected));
  }

  @Test
  void withoutTheHookNobodyIsToldToEndARunningJob() {
    TestHost node =
        mom("\"enabled\": true")
            .file(HOOKS + "pbs_cgroups.HK", "enabled=false\n")
            .process(100, 10, "python", TestHost.ALICE, "/system.slice/pbs.service");

    assertThat(Scanned.report(node).findings())
        .filteredOn(it -> it.rule() == Rule.OUTSIDE_JOB)
        .singleElement()
        .extracting(Finding::fix)
        .asString()
        .startsWith("They may be a running job's");
  }

  @Test
  void rulesSeeTheMomsOwnNameAndType() {
    TestHost node = mom("\"enabled\": \"vntype in: gpu\", \"run_only_on_hosts\": [\"ib-*\"]");
    assertThat(Scanned.report(node).findings())
        .singleElement()
        .extracting(Finding::message)
        .asString()
        .contains("cgroup.devices.enabled");

    node.file("/var/spool/pbs/mom_priv/vntype", "gpu\n");
    assertThat(Scanned.report(node).findings())
        .singleElement()
        .extracting(Finding::fix)
        .asString()
        .startsWith("Add this host to cgroup.devices.run_only_on_hosts");

    node.file("/etc/pbs.conf", "PBS_MOM_NODE_NAME=ib-4\r\n");
    assertThat(Scanned.findings(node)).isEmpty();
  }

  @ParameterizedTest
  @CsvSource({
    "9025.1/1,9025.head 90251.head,9025.head,true",
    "9025,9025.head,9025.head,true",
    "9025.head,9025.head,9025.head,true",
    "9025.2,9025[1].head,9025[1].head,true",
    "9025.2,9025[1].head 9025[2].head,9025.2,false",
    "9025.1/1,90251.head,9025.1,false"
  })
  void aCgroupOfV2FindsItsRecordByNumber(String cgroup, String records, String id, boolean known) {
    TestHost node =
        mom("\"enabled\": true")
            .process(100, 10, "python", TestHost.ALICE, "/pbs_jobs.service/jobs/" + cgroup);
    Words.split(records, ' ')
        .forEach(
            name -> node.file(HOOKS + "hook_data/" + name, "{\"device_names\": [\"nvidia0\"]}"));

    assertThat(Scanned.report(node).evidence().jobs())
        .map(job -> job.id().local())
        .containsExactly(id);
    assertThat(Scanned.findings(node))
        .isEqualTo(known ? List.of() : List.of("unverified allocation-unknown pbs:" + id));
  }
}
