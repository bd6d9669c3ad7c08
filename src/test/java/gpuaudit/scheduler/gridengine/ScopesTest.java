package gpuaudit.scheduler.gridengine;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.host.TestHost;
import gpuaudit.model.finding.Finding;
import gpuaudit.scheduler.Scanned;
import java.nio.file.Path;
import java.util.regex.Matcher;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Open Cluster Scheduler 9.1 under systemd, with the names that its source gives. */
class ScopesTest {
  @TempDir Path root;

  @ParameterizedTest
  @CsvSource({
    "ocs6444.21.scope, 21.1",
    "ocs6444.21.3.scope, 21.3",
    "ocs6444-jobs-21.slice/ocs6444.21.master.scope, 21.1",
    "ocs6444-jobs-21.slice/ocs6444.21-2.gpu01.scope, 21.1",
    "ocs6444-jobs-21.3.slice/ocs6444.21.3.2.gpu01.scope, 21.3",
    "ocs6444.21.scope/ocs6444-jobs.slice/ocs6444.22.scope, 21.1"
  })
  void everyKindOfJobNamesItsTask(String below, String task) {
    Matcher scope = TaskProcesses.SCOPE.matcher("/ocs6444.slice/ocs6444-jobs.slice/" + below);

    assertThat(scope.matches()).isTrue();
    assertThat(TaskProcesses.taskOf(scope)).isEqualTo(task);
  }

  @ParameterizedTest
  @CsvSource({
    "/ocs6444.slice/ocs6444-execd.service, , , shepherd_cmd, chgrp",
    "/system.slice/gridengine-exec.service, , , chmod 0660, devices_allow",
    "/, 0, 1, shepherd_cmd, chgrp",
    "/, 0, 0, ENABLE_ADDGRP_KILL=true, devices_allow",
    "/ocs6444.slice/ocs6444-execd.service, 20001, 1, chmod 0660, devices_allow"
  })
  void theAdviceFitsWhatJobsAreToldBy(
      String unit, String group, String systemd, String advice, String useless) {
    TestHost node =
        new TestHost(root)
            .daemon(10, "sge_execd", "sge_execd")
            .process(10, 1, "sge_execd", 0, unit)
            .prints("qstat -help", "OCS 9.1.4\n")
            .prints("qconf -sconf", "prolog /bin/chgrp\n")
            .prints("qconf -sc", "")
            .prints("qconf -sq", "");
    if (group != null) {
      node.daemon(11, "sge_shepherd", "sge_shepherd-7")
          .link("/proc/11/cwd", "/spool/active_jobs/7.1")
          .file("/spool/active_jobs/7.1/addgrpid", group)
          .file("/spool/active_jobs/7.1/config", "prolog=/bin/chgrp\nenable_systemd=" + systemd);
    }

    assertThat(Scanned.report(node).findings())
        .map(Finding::fix)
        .singleElement()
        .asString()
        .contains(advice)
        .doesNotContain(useless);
  }
}
