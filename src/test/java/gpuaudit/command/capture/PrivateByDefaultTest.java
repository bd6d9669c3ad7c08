package gpuaudit.command.capture;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.audit.config.ConfigFile;
import gpuaudit.host.TestHost;
import gpuaudit.host.bundle.Bundle;
import gpuaudit.host.bundle.BundleFile;
import gpuaudit.model.evidence.Basis;
import gpuaudit.model.evidence.ProbeMode;
import gpuaudit.model.finding.Rule;
import gpuaudit.model.settings.Settings;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Names that no excerpt knows to be names. Each private word here has "zq" in it. */
class PrivateByDefaultTest {
  @TempDir Path root;
  @TempDir Path out;

  private Saved redacted(TestHost node, String config) throws IOException {
    Settings settings = ConfigFile.parse("/etc/zqsite/audit.yaml", config, "wren04", List.of());
    Saved saved = Saved.of(node.host(), ProbeMode.NONE, settings, true, out);
    saved.assertSameFindings();
    assertThat(saved.capture().warnings()).isEmpty();
    assertThat(saved.text().lines()).noneMatch(line -> line.matches("(?i).*zq.*"));
    return saved;
  }

  private static List<Basis> bases(Saved saved) {
    return saved.replayed().evidence().processes().stream()
        .map(group -> group.classification().basis())
        .toList();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "jupyter-zqmary-2eoneilzq-singleuser.service",
        "zqproject@zq1234567.service",
        "run-zq\\x2dzqb.scope",
        "j\\xc3\\xb3zq.service",
        "j%C3%B3zq%20zq.service",
        "józq zq.service",
        "ZQ.slice/zq_7.scope"
      })
  void aUnitAndItsScriptAreReplaced(String unit) throws IOException {
    Saved saved =
        redacted(
            SchedulerNodes.slurm(new TestHost(root))
                .process(200, 1, "zq_cure.py", TestHost.ALICE, "/system.slice/" + unit),
            "format: 1");
    assertThat(saved.text()).contains("/system.slice/", "slurmstepd", "job_7/step_batch");
  }

  @Test
  void soAreAPartitionADirectoryAndAGresType() throws IOException {
    TestHost node =
        SchedulerNodes.slurm(new TestHost(root))
            .append("/opt/slurm.conf", "Include /opt/zqlab/more.conf\n")
            .file("/opt/zqlab/more.conf", "PartitionName=zqoncology Nodes=wren[01-08]\n")
            .file("/opt/heron-nodes.conf", "NodeName=wren[01-08] Gres=gpu:ZqBig:2\n")
            .file("/opt/gres.conf", "Name=gpu Type=zqbig File=/dev/nvidia[0-1]\n");
    assertThat(redacted(node, "format: 1").text())
        .contains("partitionname=some", "file=/dev/nvidia[0-1]");
  }

  @ParameterizedTest
  @ValueSource(strings = {"zqserve", "zqserve.service", "zqs*", "'*'"})
  void anExemptUnitStaysExempt(String entry) throws IOException {
    TestHost node =
        SchedulerNodes.slurm(new TestHost(root))
            .process(200, 1, "zqd", TestHost.ALICE, "/system.slice/zqserve.service");
    assertThat(bases(redacted(node, "exempt: {units: [" + entry + "]}")))
        .contains(Basis.EXEMPT_UNIT);
  }

  @ParameterizedTest
  @ValueSource(strings = {"zq-agent", "zq-a*"})
  void anExemptContainerStaysExemptAndOneThatIsNotRunningIsReplacedToo(String entry)
      throws IOException {
    String config =
        "exempt: {containers: [%s, zqother], pods: [zqteam/zqpod], cgroups: [/zq/zqb]}"
            .formatted(entry);
    assertThat(bases(redacted(SchedulerNodes.docker(new TestHost(root), "zq-agent"), config)))
        .contains(Basis.EXEMPT_CONTAINER);
  }

  @ParameterizedTest
  @ValueSource(strings = {"proteins/folding", "prot*/*", "proteins/folding/worker"})
  void anExemptPodStaysExempt(String entry) throws IOException {
    Saved saved =
        redacted(
            SchedulerNodes.kubernetes(new TestHost(root)), "exempt: {pods: ['" + entry + "']}");
    assertThat(bases(saved)).contains(Basis.EXEMPT_POD);
    assertThat(saved.text()).doesNotContain("prot", "folding", "worker");
  }

  @Test
  void theOtherSettingsStillHold() throws IOException {
    Saved saved =
        redacted(
            SchedulerNodes.slurm(new TestHost(root)),
            """
            ignore: [{gpus: ['0000:11:00.0']}]
            severity: {misconfigured: info}
            waivers:
              - {rule: gpu-leak, job: 'docker:zq*', user: zqbob, reason: zq, expires: 2999-01-01}
            """);
    Settings kept = saved.capture().bundle().manifest().settings();
    assertThat(kept.ignored()).containsExactly("0000:11:00.0");
    assertThat(kept.severities()).containsKey(Rule.MISCONFIGURED);
    assertThat(kept.waivers()).hasSize(1);
  }

  static List<Path> fixtures() throws IOException {
    try (Stream<Path> all = Files.list(Path.of("src/test/fixtures"))) {
      return all.sorted().toList();
    }
  }

  /** Else each capture of such a node would search for the word, and then warn of it. */
  @ParameterizedTest
  @MethodSource("fixtures")
  void everyWordThatTheAuditReadsIsKnownToBePlain(Path fixture) throws IOException {
    Bundle bundle = BundleFile.read(fixture);
    Redaction redaction = Redaction.ofOtherWords(bundle, List.of(), Outline.ofReplay(bundle));

    assertThat(redaction.left()).as("missing from plain-words.properties").isEmpty();
    assertThat(redaction.bundle().texts().names())
        .noneMatch(text -> text.matches("(?s).*\\b(vision|speech|jupyter|singleuser)\\b.*"));
  }
}
