package gpuaudit.host.live;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import gpuaudit.command.capture.Saved;
import gpuaudit.host.Deadline;
import gpuaudit.host.Excerpt;
import gpuaudit.host.Host;
import gpuaudit.host.TestHost;
import gpuaudit.model.finding.Status;
import gpuaudit.model.report.JobResult;
import gpuaudit.model.report.Report;
import gpuaudit.scheduler.Scanned;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.function.Function;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What can't be looked at is unknown. A loop of links fails for root and for users alike. */
class UnreadableTest {
  @TempDir Path root;
  @TempDir Path out;
  private TestHost node;

  @BeforeEach
  void makeUpANodeWithAJob() {
    node =
        new TestHost(root)
            .process(100, 1, "python", TestHost.ALICE, "/jobs/7")
            .file("/run/gpu-audit/allocations/7", "job=7\ncgroup=/jobs/7\ngpus=/dev/nvidia0\n");
  }

  private void breakFile(String file) throws IOException {
    Files.deleteIfExists(Path.of(root + file));
    node.link(file, Path.of(file).getFileName().toString());
  }

  private static List<Function<Path, Object>> questions(Host host) {
    return List.of(host::stat, host::lstat, host::linkTarget, host::realPath, host::exists);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aFailureIsNoAbsence(boolean throughAnotherRoot) throws IOException {
    Host host = throughAnotherRoot ? LiveHost.at(root) : LiveHost.local();
    Path top = throughAnotherRoot ? Path.of("/") : root;
    breakFile("/loop");

    for (Path file : List.of(top.resolve("loop/file"), top.resolve("x".repeat(300)))) {
      for (Function<Path, Object> question : questions(host)) {
        assertThatThrownBy(() -> question.apply(file))
            .isInstanceOf(UncheckedIOException.class)
            .hasMessageStartingWith(file + ": ");
      }
      assertThatThrownBy(() -> host.read(file, Excerpt.WHOLE)).isInstanceOf(IOException.class);
      assertThatThrownBy(() -> host.list(file)).isInstanceOf(IOException.class);
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"nothing", "nothing/below", "etc/passwd/below"})
  void whatIsNotThereIsAbsent(String name) throws IOException {
    Host host = LiveHost.local();
    Path file = root.resolve(name);

    assertThat(host.exists(file)).isFalse();
    assertThat(
            List.of(host.stat(file), host.lstat(file), host.linkTarget(file), host.realPath(file)))
        .allMatch(answer -> answer.isEmpty());
    assertThat(host.list(file)).isEmpty();
    assertThat(host.linkTarget(root.resolve("etc/passwd"))).as("no link").isEmpty();
  }

  @ParameterizedTest
  @ValueSource(strings = {"stat", "status", "cgroup"})
  void aProcessThatCannotBeReadHasNotEnded(String file) throws IOException {
    assertThat(Scanned.report(node).status()).isEqualTo(Status.OK);
    breakFile("/proc/100/" + file);

    assertThat(node.host().isRunning(100)).isTrue();
    assertThat(
            node.host().processes(Set.of(), Deadline.in(Duration.ofMinutes(1))).failures().values())
        .singleElement()
        .asString()
        .contains("/proc/100/" + file, "Too many levels of symbolic links");
    assertThat(Scanned.findings(node)).containsExactly("unverified partial-view");
    assertThat(Saved.of(node, false, out).replayed().findings().get(0).message())
        .contains("/proc/100/" + file);
  }

  @Test
  void aProcessThatEndsAsItIsReadIsNoDoubt() throws IOException {
    node.process(101, 1, "python", TestHost.ALICE, "/jobs/7");
    Files.delete(root.resolve("proc/101/status"));

    assertThat(node.host().isRunning(101)).isFalse();
    assertThat(Scanned.findings(node)).isEmpty();
  }

  @Test
  void theOtherProcessesAreStillJudged() throws IOException {
    node.process(101, 1, "other", 4002, "/")
        .file("/sys/fs/cgroup/devices/jobs/7/devices.list", "c 195:* rw\n");
    breakFile("/proc/101/stat");

    Report report = Scanned.report(node);

    assertThat(report.status()).isEqualTo(Status.CRITICAL);
    assertThat(report.jobs()).map(JobResult::verdict).containsExactly(JobResult.Verdict.LEAKING);
  }

  @Test
  void aDaemonThatCannotBeInspectedIsNoIdleNode() throws IOException {
    node.daemon(10, "pbs_mom", "pbs_mom");
    breakFile("/proc/10/root");

    assertThat(Scanned.findings(node)).containsExactly("unverified scheduler-failed");
    assertThat(Saved.of(node, false, out).replayed().findings().get(0).message())
        .contains("/proc/10/root: Too many levels of symbolic links");
  }

  @Test
  void oneMountOfAHierarchyIsEnough() throws IOException {
    String usual = Files.readString(root.resolve("proc/self/mountinfo"));
    String hidden = usual.replace("/sys/fs/cgroup/devices", "/fuse/devices");
    breakFile("/fuse");

    assertThat(Scanned.findings(node.file("/proc/self/mountinfo", usual + hidden))).isEmpty();
    assertThat(Scanned.findings(node.file("/proc/self/mountinfo", hidden)))
        .containsExactly("unverified scan-failed");
  }
}
