package gpuaudit.host.live;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import gpuaudit.host.Deadline;
import gpuaudit.host.Excerpt;
import gpuaudit.host.Host;
import gpuaudit.host.Stat;
import gpuaudit.host.TestHost;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.snapshot.Account;
import gpuaudit.model.snapshot.Proc;
import gpuaudit.node.gpu.Gpus;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A live host whose root directory is not ours, as from a container. */
class LiveHostTest {
  private final Deadline deadline = Deadline.in(Duration.ofMinutes(1));
  @TempDir Path root;
  private TestHost node;
  private Host host;

  @BeforeEach
  void makeUpANode() {
    node = new TestHost(root);
    host = LiveHost.at(root);
  }

  @Test
  void filesComeFromBelowItAndKeepTheirOwnNames() throws IOException {
    node.file("/opt/b", "two").file("/opt/a", "one");

    assertThat(host.list(Path.of("/opt"))).containsExactly(Path.of("/opt/a"), Path.of("/opt/b"));
    assertThat(host.value(Path.of("/opt/a"))).contains("one");
    assertThat(host.stat(Path.of("/"))).isEqualTo(LocalFiles.stat(root));
    assertThat(host.exists(Path.of("/dev/null"))).isFalse();
    assertThat(host.read(Path.of("/proc/cpuinfo"), Excerpt.WHOLE)).isEmpty();
    assertThat(host.auditor().hostName()).isEqualTo("wren04.example.org");
  }

  @ParameterizedTest
  @ValueSource(strings = {"../made-up", "/made-up", "../../../../../../../../../made-up"})
  void aLinkLeadsToTheNodesOwnFile(String target) {
    node.file("/made-up/file", "its own").link("/opt/link", target);

    assertThat(host.value(Path.of("/opt/link/file"))).contains("its own");
    assertThat(host.realPath(Path.of("/opt/link/file"))).contains(Path.of("/made-up/file"));
    assertThat(host.linkTarget(Path.of("/opt/link"))).contains(Path.of(target));
    assertThat(host.lstat(Path.of("/opt/link")).map(Stat::type)).contains(Stat.Type.LINK);
  }

  @Test
  void processesComeFromItsProc() throws IOException {
    node.process(100, 1, "a) (b", TestHost.ALICE, "/jobs/7");

    assertThat(host.processes(Set.of(2), deadline).all())
        .extracting(Proc::pid, Proc::name, Proc::realUid, Proc::devicesCgroup)
        .containsExactlyInAnyOrder(
            tuple(1, "systemd", 0L, "/"), tuple(100, "a) (b", 4001L, "/jobs/7"));
    assertThat(host.isRunning(100)).isTrue();
    assertThat(host.isRunning(101)).isFalse();
  }

  @Test
  void usersAndProgramsAreItsOwn() {
    node.file("/usr/bin/tool", "");
    assertThat(root.resolve("usr/bin/tool").toFile().setExecutable(true)).isTrue();

    assertThat(
            host.accounts(Account.Database.PASSWD, List.of("4001"), deadline)
                .get("4001")
                .map(Account::name))
        .contains("alice");
    assertThat(host.find("tool", List.of())).contains(Path.of("/usr/bin/tool"));
    assertThat(host.find("sh", List.of())).isEmpty();
  }

  @Test
  void theInventoryComesFromItsDriver() throws IOException {
    assertThat(Gpus.inventory(node.host(), deadline).gpus())
        .extracting(Gpu::pci, Gpu::nodes)
        .containsExactly(
            tuple("0000:10:00.0", List.of("/dev/nvidia0")),
            tuple("0000:11:00.0", List.of("/dev/nvidia1")));
  }
}
