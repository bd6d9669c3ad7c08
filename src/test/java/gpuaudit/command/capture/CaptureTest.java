package gpuaudit.command.capture;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.host.TestHost;
import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.Diagnosis;
import gpuaudit.model.evidence.Evidence;
import gpuaudit.model.evidence.GpuId;
import gpuaudit.model.evidence.Problem;
import gpuaudit.text.Words;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Base64;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** What a bundle keeps of each scheduler's files and answers: all that is used, and no more. */
class CaptureTest {
  @TempDir Path root;
  @TempDir Path out;

  static Stream<Arguments> nodes() {
    return Stream.of(
        node("Slurm", SchedulerNodes::slurm, "slurm:7", "slurm-task-cgroup-off"),
        node("HTCondor", SchedulerNodes::htCondor, "htcondor:7.0", "htcondor-hiding-off"),
        node("PBS", SchedulerNodes::pbs, "pbs:7.wren04", "pbs-allow-list-open"),
        node("OAR", SchedulerNodes::oar, "oar:7", "oar-devices-off"),
        node("Grid Engine", SchedulerNodes::gridEngine, "gridengine:7.1", "gridengine-prolog"),
        node("idle Grid Engine", SchedulerNodes::idleGridEngine, "", "gridengine-prolog"),
        node("Docker", SchedulerNodes::docker, "docker:folding", "container-privileged"),
        node("Podman", SchedulerNodes::podman, "podman:folding", "container-device-rule"),
        node(
            "Kubernetes",
            SchedulerNodes::kubernetes,
            "kubernetes:proteins/folding/worker",
            "visible-devices-variable"),
        node("declared", SchedulerNodes::declared, "declared:7", "bad-record"));
  }

  private static Arguments node(
      String name, UnaryOperator<TestHost> setUp, String job, String cause) {
    return Arguments.of(Named.of(name, setUp), job, cause);
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("nodes")
  void aReplayHasTheSameEvidenceAndNoSecret(UnaryOperator<TestHost> setUp, String job, String cause)
      throws IOException {
    TestHost node =
        setUp
            .apply(new TestHost(root))
            .append(
                "/proc/self/mountinfo",
                "31 1 0:99 / /mnt rw - cifs //SECRET/share rw,user=SECRET\n")
            .file("/etc/login.defs", "# SECRET\nUID_MIN 2000 # SECRET\n")
            .file("/proc/driver/nvidia/version", "NVRM version: 550.54 (SECRET@builder)\n")
            .file(
                "/etc/passwd",
                "root:SECRET:0:0::/root:/bin/sh\nalice:x:4001:4001:SECRET:/SECRET:/bin/sh\n");
    Saved saved = Saved.of(node, false, out);

    Evidence live = saved.capture().report().evidence();
    assertThat(live.jobs()).map(found -> found.id().toString()).isEqualTo(Words.split(job, ' '));
    assertThat(live.jobs())
        .allSatisfy(
            found ->
                assertThat(found.allocation().gpus())
                    .containsExactly(GpuId.ofCard("0000:10:00.0")));
    assertThat(
            Stream.concat(
                live.diagnoses().stream().map(Diagnosis::cause),
                live.problems().stream().map(Problem::cause)))
        .map(Cause::toString)
        .contains(cause);

    assertThat(saved.replayed().evidence()).usingRecursiveComparison().isEqualTo(live);
    assertThat(saved.replayed().findings()).isEqualTo(saved.capture().report().findings());
    assertThat(saved.capture().warnings()).isEmpty();
    // The kubelet keeps a plugin's answer in Base64.
    assertThat(saved.text())
        .doesNotContain("SECRET", Base64.getEncoder().encodeToString("KEY=SECRE".getBytes(UTF_8)));
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("nodes")
  void aRedactedBundleHasTheSameFindingsAndNoName(UnaryOperator<TestHost> setUp)
      throws IOException {
    Saved saved = Saved.of(setUp.apply(new TestHost(root)), true, out);

    saved.assertSameFindings();
    assertThat(saved.capture().warnings()).isEmpty();
    assertThat(saved.text())
        .doesNotContainIgnoringCase(
            "wren", "example.org", "heron", "alice", "folding", "proteins", "worker");
  }
}
