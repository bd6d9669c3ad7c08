package gpuaudit.command.capture;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.audit.config.ConfigFile;
import gpuaudit.host.TestHost;
import gpuaudit.model.evidence.Job;
import gpuaudit.model.evidence.ProbeMode;
import gpuaudit.model.finding.Rule;
import gpuaudit.model.settings.Settings;
import java.io.IOException;
import java.nio.file.Path;
import java.time.ZoneId;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Names that are awkward to replace. */
class RedactionTest {
  @TempDir Path root;
  @TempDir Path out;

  @ParameterizedTest
  @ValueSource(
      strings = {"zq.*(b[$1\\E", "zq\nline", "zqżółć 訓練", "zq\"quoted\"", "zq\n   JobState=FAILED"})
  void anyJobNameIsReplaced(String name) throws IOException {
    Saved saved = Saved.of(SchedulerNodes.slurm(new TestHost(root), name), true, out);

    saved.assertSameFindings();
    assertThat(saved.capture().report().evidence().jobs()).map(Job::name).containsExactly(name);
    assertThat(saved.text()).doesNotContain("zq");
    assertThat(saved.capture().warnings()).isEmpty();
  }

  @ParameterizedTest
  @CsvSource({"nvidia,folding,nvidia", "alice,batch,batch", "alice,no,no", "slurmd,gpu,gpu"})
  void aNameThatTheAuditUsesIsLeftInPathsAndReported(String user, String job, String left)
      throws IOException {
    TestHost node =
        SchedulerNodes.slurm(new TestHost(root), job)
            .file("/etc/passwd", "root:x:0:0::/:/bin/sh\n" + user + ":x:4001:4001::/:/bin/sh\n");
    Saved saved = Saved.of(node, true, out);

    saved.assertSameFindings();
    assertThat(saved.capture().warnings())
        .singleElement()
        .asString()
        .containsPattern("same words:.* " + left + "\\b");
    assertThat(saved.replayed().evidence().jobs())
        .singleElement()
        .matches(it -> it.user().startsWith("someuser") && it.name().startsWith("somejob"));
    assertThat(saved.text()).doesNotContain("wren", "alice", "folding");
  }

  @Test
  void aJobNamedLikeTheTimeZoneLeavesTheZoneReadable() throws IOException {
    ZoneId zone = ZoneId.systemDefault();
    TestHost node = SchedulerNodes.slurm(new TestHost(root), zone.getId());
    Saved saved = Saved.of(node, true, out);

    assertThat(saved.capture().bundle().host().zone()).isEqualTo(zone);
  }

  @ParameterizedTest
  @CsvSource({
    "folding,folding",
    "nvidia,nvidia",
    "folding,fol*",
    "folding-2,folding-*",
    "folding,*"
  })
  void aWaiverFollowsItsContainerAndLosesItsReason(String name, String pattern) throws IOException {
    TestHost node = SchedulerNodes.docker(new TestHost(root), name);
    Settings settings =
        ConfigFile.parse(
            "config",
            "waivers: {rule: gpu-leak, job: 'docker:"
                + pattern
                + "', user: alice, reason: SECRET, expires: 2999-01-01}",
            "wren04",
            List.of());
    Saved saved = Saved.of(node.host(), ProbeMode.NONE, settings, true, out);

    saved.assertSameFindings();
    assertThat(saved.replayed().findings())
        .filteredOn(it -> it.rule() == Rule.GPU_LEAK)
        .singleElement()
        .matches(it -> it.waiver() != null);
    assertThat(saved.text()).doesNotContain("SECRET", "alice", "fol");
  }

  @ParameterizedTest
  @CsvSource({"bob,4002", "nvidia,4002", "nvidia,400"})
  void anExemptUserStaysExempt(String user, int uid) throws IOException {
    TestHost node =
        SchedulerNodes.slurm(new TestHost(root))
            .append("/etc/passwd", user + ":x:" + uid + ":" + uid + "::/:/bin/sh\n")
            .file("/etc/login.defs", "UID_MIN 100\n")
            .process(200, 1, "bash", uid, "/user.slice/user-" + uid + ".slice/session-1.scope");
    Saved saved =
        Saved.of(
            node.host(),
            ProbeMode.NONE,
            Settings.DEFAULT.exempting(List.of(user), List.of()),
            true,
            out);

    saved.assertSameFindings();
    assertThat(saved.replayed().findings()).noneMatch(it -> it.rule() == Rule.OUTSIDE_JOB);
    assertThat(Saved.of(node, true, out).replayed().findings())
        .anyMatch(it -> it.rule() == Rule.OUTSIDE_JOB);
  }
}
