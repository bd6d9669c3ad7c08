package gpuaudit.scheduler.manager;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.audit.Schedulers;
import gpuaudit.command.capture.Saved;
import gpuaudit.host.TestHost;
import gpuaudit.model.report.Report;
import gpuaudit.scheduler.Scanned;
import java.io.IOException;
import java.nio.file.Path;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The shapes of the managers that no lab runs. Each cgroup here allows the first GPU only. */
class ManagersTest {
  private static final String ALLOCATION = "b6e20b06-6630-2951-ca03-9ede23c48365";

  @TempDir Path root;
  @TempDir Path out;
  private TestHost node;

  @BeforeEach
  void stage() {
    node = new TestHost(root).device("/dev/nvidia0", 195, 0).device("/dev/nvidia1", 195, 1);
  }

  @ParameterizedTest(name = "{0}")
  @CsvSource({
    "/nomad.slice/share.slice/@.web.scope, nomad:@.web, Nomad",
    "/nomad.slice/reserve.slice/@.web.scope/inner, nomad:@.web, Nomad",
    "/nomad.slice/@.web.scope, nomad:@.web, Nomad",
    "/nomad/@.web, nomad:@.web, Nomad",
    "/hadoop-yarn/container_e17_1558621002730_0013_01_000002,"
        + " yarn:container_e17_1558621002730_0013_01_000002, YARN",
    "/lsf/lab/job.12[3].77.1775289779, lsf:12[3], LSF",
    "/user.slice/user-900.slice/user@900.service/app.slice/imp-shell-3-fA9.service, flux:fA9, Flux",
    "/torque/41.head, torque:41.head, Torque"
  })
  void aTaskOfRootsIsNamedAndUnknownUntilItIsDeclared(String path, String id, String manager) {
    String cgroup = path.replace("/@", "/" + ALLOCATION);
    node.process(20, 1, "python", 0, cgroup);
    Report report = Scanned.report(node);
    assertThat(report.findings())
        .singleElement()
        .satisfies(it -> assertThat(it.job()).hasToString(id.replace("@", ALLOCATION)))
        .satisfies(it -> assertThat(it.cause()).hasToString("allocation-unknown"))
        .satisfies(it -> assertThat(it.fix().toString()).contains(manager));

    node.file("/run/gpu-audit/allocations/.keep", "");
    assertThat(Scanned.report(node).findings())
        .singleElement()
        .satisfies(it -> assertThat(it.rule()).hasToString("unverified"))
        .satisfies(it -> assertThat(it.message()).contains(manager));

    node.file("/run/gpu-audit/allocations/a", "job=a\ncgroup=" + cgroup + "\ngpus=/dev/nvidia1\n");
    assertThat(Scanned.findings(node))
        .contains("gpu-leak partial-policy declared:a")
        .noneMatch(it -> it.startsWith("unverified"));
  }

  @ParameterizedTest(name = "{0} under {1}")
  @CsvSource({
    "/lxc.payload.one/init.scope, lxc-start, lxc:one",
    "/lxc/101/ns/init.scope, lxc-start, lxc:101",
    "/lxc.payload/one, lxc-start, lxc:one",
    "/lxc.payload.team_one/init.scope, incusd, incus:team_one",
    "/lxc.payload.one, lxd, lxd:one",
    "/lxc.payload.one/lxc.payload.nested, lxc-start, lxc:one",
    "/machine.slice/machine-one\\x2dtwo.scope/payload, nspawn, nspawn:one-two"
  })
  void aSystemContainerIsJudgedByItsDev(String cgroup, String starter, String id) {
    node.process(10, 1, starter, 0, "/")
        .process(20, 10, "systemd", 0, cgroup)
        .file("/proc/20/root/dev/console", "");

    assertThat(Scanned.findings(node)).contains("gpu-leak partial-policy " + id);
  }

  @ParameterizedTest
  @CsvSource({
    "/nomad.slice/share.slice/@.heron.scope, nomad",
    "/hadoop-yarn/container_e17_1558621002730_0013_01_000002/heron, yarn",
    "/lsf/heron/job.12.77.1775289779, lsf",
    "/user.slice/user-900.slice/user@900.service/imp-shell-3-fA9.service/heron, flux",
    "/torque/41.heron, torque",
    "/lxc.payload.heron, lxc",
    "/machine.slice/machine-heron.scope/payload, nspawn"
  })
  void aRedactedBundleKeepsTheManagerAndLosesTheName(String path, String manager)
      throws IOException {
    node.process(20, 1, "python", 0, path.replace("/@", "/" + ALLOCATION))
        .file("/proc/20/root/dev/console", "");
    Saved saved = Saved.of(node, true, out);

    saved.assertSameFindings();
    assertThat(saved.text()).doesNotContain("heron");
    assertThat(saved.replayed().jobs())
        .singleElement()
        .satisfies(job -> assertThat(job.id().scheduler()).isEqualTo(manager));
  }

  @Test
  void aContainerWhoseDevIsALinkWasNotGivenWhatThatLeadsTo() {
    node.process(20, 1, "systemd", 0, "/lxc.payload.one").link("/proc/20/root/dev", "../../../dev");

    assertThat(Scanned.findings(node)).containsExactly("unverified allocation-unknown lxc:one");
  }

  @Test
  void onlyRootsOwnNomadLaunchesTasks() {
    String log = "{\"LogFile\":\"/var/nomad/alloc/" + ALLOCATION + "/web/executor.out\"}";
    node.daemon(10, "nomad", "nomad", "agent")
        .process(30, 1, "nomad", 990, "/")
        .file("/proc/30/cmdline", "nomad\0executor\0" + log)
        .process(31, 30, "python", 990, "/");
    assertThat(Scanned.findings(node)).isEmpty();

    node.daemon(11, "nomad", "nomad", "executor", log).process(20, 11, "python", 0, "/");
    assertThat(Scanned.findings(node))
        .containsExactly("unverified allocation-unknown nomad:" + ALLOCATION + ".web");
  }

  @Test
  void aManagerThatMayRunTasksWithNoCgroupIsUnknownEvenWhenIdle() {
    node.process(10, 1, "java", 990, "/system.slice/hadoop-yarn-nodemanager.service");
    assertThat(Scanned.report(node).findings())
        .singleElement()
        .satisfies(it -> assertThat(it.message()).startsWith("YARN runs here"));

    node.file("/run/gpu-audit/allocations/.keep", "");
    assertThat(Scanned.findings(node)).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "/lxc.monitor.one",
        "/machine.slice/machine-qemu.scope/libvirt",
        "/system.slice/nomad.service",
        "/system.slice/incus.service"
      })
  void aManagersOwnProcessesAreNoTask(String cgroup) {
    node.process(10, 1, "daemon", 0, cgroup);

    assertThat(Scanned.findings(node)).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(strings = {"nomad", "sbatchd", "lsfd", "flux", "flux-broker-0", "incusd"})
  void theirDaemonsAndUnitsAreKnownByName(String name) {
    assertThat(Schedulers.names()).anyMatch(names -> names.isDaemon(name));
  }
}
