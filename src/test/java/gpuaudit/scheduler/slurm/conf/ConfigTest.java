package gpuaudit.scheduler.slurm.conf;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.Nodes;
import gpuaudit.host.live.LiveHost;
import gpuaudit.model.evidence.Diagnosis;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.GpuId;
import gpuaudit.model.evidence.Inventory;
import gpuaudit.scheduler.slurm.advice.Shortage;
import gpuaudit.scheduler.slurm.advice.SlurmDiagnoser;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ConfigTest {
  private static final String SOUND =
      "ClusterName=Heron #测试用\nTaskPlugin=affinity,cgroup\nGresTypes=gpu\n";

  @TempDir Path dir;

  private NodeConfig config(String slurm, String cgroup, String gres, String... options)
      throws IOException {
    Files.writeString(dir.resolve("slurm.conf"), slurm);
    Files.writeString(dir.resolve("cgroup.conf"), cgroup);
    Files.writeString(dir.resolve("gres.conf"), gres);
    List<String> arguments = Stream.concat(Stream.of("slurmd"), Stream.of(options)).toList();
    List<ConfSetting> dynamic =
        Install.option(arguments, "--conf")
            .flatMap(text -> ConfText.pairs(text, "--conf", 0))
            .orElse(List.of());
    return NodeConfig.read(
        new Install(
            LiveHost.local(),
            dir.resolve("slurm.conf"),
            Install.option(arguments, "-N").orElse(null),
            dynamic.isEmpty() ? Install.Registration.STATIC : Install.Registration.DYNAMIC,
            dynamic,
            List.of()),
        List.of("wren04"));
  }

  private static GresMap map(NodeConfig config, Inventory inventory) {
    return GresMap.of(config, inventory, UnaryOperator.identity(), Slurmd.UNKNOWN);
  }

  private static List<String> order(GresMap map) {
    return map.managed().stream().map(slot -> slot.gpus().get(0).label()).toList();
  }

  private static List<Diagnosis> faults(NodeConfig config, Inventory inventory) {
    return new SlurmDiagnoser(
            config,
            map(config, inventory),
            inventory,
            new SlurmDiagnoser.SinceLoaded("24.11.5", null, Map.of()),
            true,
            new SlurmDiagnoser.Lookups(() -> false, () -> inventory))
        .diagnoses().stream().filter(diagnosis -> diagnosis instanceof Diagnosis.Fault).toList();
  }

  @Test
  void aSoundConfigHasNoFaultHoweverItIsWritten() throws IOException {
    Files.writeString(
        dir.resolve("heron-nodes.conf"),
        "NodeName=DEFAULT gres=gpu:2\r\n"
            + "nodename=n[1-8] \\ \r\n"
            + "  NodeHostname=wren[01-08] Feature=\"a b\" Reason=x\\#y\r\n");
    NodeConfig config =
        config(
            SOUND + "INCLUDE %c-nodes.conf\nInclude conf.d/*.conf",
            "ConstrainDevices=no\nconstraindevices = \"Up\" # on\nCgroupAutomount=yes",
            "NodeName=n4 Name=gpu File=/dev/nvidia[0-1] CPUs=8-15,72-79");
    assertThat(config.name()).isEqualTo("n4");
    assertThat(config.faults()).isEmpty();
    assertThat(config.gresSetting().orElseThrow().where()).endsWith("heron-nodes.conf (line 1)");
    assertThat(faults(config, Nodes.inventory(0, 0, 1))).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "ConstrainDevices=on",
        "ConstrainDevices yes",
        "Include missing.conf",
        "Include cgroup.conf"
      })
  void aLineThatIsNotUnderstoodIsNamedAndNeverGuessedAt(String line) throws IOException {
    NodeConfig config =
        config(SOUND + "NodeName=wren04 Gres=gpu:1", "\n" + line, "Name=gpu File=/dev/nvidia0");
    assertThat(config.faults()).singleElement().asString().contains("cgroup.conf (line 2)");
    assertThat(faults(config, Nodes.inventory(0, 0))).isEmpty();
  }

  @Test
  void aValueThatEndsInAControlCharacterIsTheSameInABundle() {
    assertThat(SameAsWhole.conf("NodeName=a\037 CPUs=1")).contains("nodename=a\037");
  }

  @Test
  void anIncludeThatCannotBeLookedUpIsNamed() throws IOException {
    aLineThatIsNotUnderstoodIsNamedAndNeverGuessedAt("Include " + "x".repeat(300));
  }

  @Test
  void aBadRangeInGresConfGivesNoMap() throws IOException {
    assertThat(
            map(
                    config(
                        SOUND + "NodeName=wren04 Gres=gpu:2", "", "Name=gpu File=/dev/nvidia[0-"),
                    Nodes.inventory(0, 0, 1))
                .fault())
        .asString()
        .contains("gres.conf (line 1)");
  }

  @Test
  void autoDetectOrdersWholeGpusByBusAndTheRestByFile() throws IOException {
    String slurm = SOUND + "NodeName=wren[01-12] Gres=gpu:";
    GresMap nvml = map(config(slurm + 3, "", "AutoDetect=nvml"), Nodes.inventory(0, 10, 2, 0));
    assertThat(order(nvml)).containsExactly("0", "1", "2");
    assertThat(nvml.inferred()).isFalse();
    assertThat(
            order(
                map(
                    config(slurm + 3, "", "AutoDetect=nvml\nNodeName=wren04 AutoDetect=nvidia"),
                    Nodes.inventory(0, 10, 2, 0))))
        .containsExactly("2", "1", "0");
    GresMap mig = map(config(slurm + 4, "", "AutoDetect=nvml"), Nodes.inventory(2, 1, 0));
    assertThat(order(mig)).containsExactly("1/7/0", "1/8/0", "0/7/0", "0/8/0");
    assertThat(mig.inferred()).isTrue();
  }

  @Test
  void aDynamicNodeHasItsGresOnTheCommandLine() throws IOException {
    NodeConfig config =
        config(
            SOUND,
            "ConstrainDevices=yes",
            "Name=gpu Type=alpha File=/dev/nvidia0\nName=gpu Type=beta File=/dev/nvidia[1-2]",
            "-DZ",
            "--conf",
            "Gres=gpu:beta:1,gpu:alpha:1,shard:8 Feature=accel");
    Inventory inventory = Nodes.inventory(0, 0, 1, 2);
    assertThat(order(map(config, inventory))).containsExactly("1", "0");
    assertThat(faults(config, inventory))
        .singleElement()
        .extracting(Diagnosis::fix)
        .asString()
        .contains("covers 2 of 3 GPUs; set Gres=gpu:beta:2,gpu:alpha:1,shard:8 in --conf");
  }

  @Test
  void nulBytesAreAFaultThatNamesItsLine() throws IOException {
    NodeConfig config =
        config(SOUND + "NodeName=wren04 Gres=gpu:1", "", "\nName=gpu File=/dev/nvidia0\0\0");
    assertThat(map(config, Nodes.inventory(0, 0)).fault())
        .asString()
        .contains("gres.conf (line 2) has NUL");
  }

  @Test
  void fullTriesEachVendorInTurn() throws IOException {
    Gpu amd =
        new Gpu(
            GpuId.parse("0000:10:00.0"),
            "0000:10:00.0",
            0,
            "AMD",
            "MI300X",
            null,
            128,
            null,
            null,
            List.of("/dev/dri/renderD128"),
            List.of(),
            List.of());
    Inventory inventory = new Inventory(null, List.of(amd), List.of(), List.of());
    NodeConfig config =
        config(SOUND, "ConstrainDevices=yes", "AutoDetect=full", "-Z", "--conf", "Gres=gpu:1");
    assertThat(map(config, inventory).method()).isEqualTo("rsmi");
    assertThat(faults(config, inventory)).isEmpty();
  }

  @ParameterizedTest
  @CsvSource({"22.05.8, 1/7/0 0/7/0 1/8/0 0/8/0", "24.11.5, 1/7/0 1/8/0 0/7/0 0/8/0"})
  void olderReleasesInterleaveTheInstancesOfTheCards(String release, String labels)
      throws IOException {
    NodeConfig config = config(SOUND + "NodeName=wren04 Gres=gpu:4", "", "AutoDetect=nvml");
    assertThat(
            order(
                GresMap.of(
                    config,
                    Nodes.inventory(2, 1, 0),
                    UnaryOperator.identity(),
                    new Slurmd(release, false, () -> true))))
        .containsExactly(labels.split(" "));
  }

  @Test
  void theOrderIsCertainWhereEveryWayGivesTheSame() throws IOException {
    NodeConfig config =
        config(
            SOUND + "NodeName=wren04 Gres=gpu:2",
            "",
            "AutoDetect=nvml\nName=gpu File=/dev/nvidia[0-1]");
    assertThat(map(config, Nodes.inventory(0, 0, 1)).inferred()).isFalse();
    assertThat(map(config, Nodes.inventory(0, 1, 0)).inferred()).isTrue();
  }

  @Test
  void aLostCardIsAShortageAndAWithheldOneIsNot() throws IOException {
    NodeConfig config =
        config(SOUND + "NodeName=wren04 Gres=gpu:2", "", "Name=gpu File=/dev/nvidia[0-1]");
    Inventory one = Nodes.inventory(0, 0);
    Inventory withheld =
        new Inventory(
            null,
            one.gpus(),
            one.nodes(),
            List.of(new Inventory.Unavailable("0000:11:00.0", "ignored", true)));
    assertThat(
            Shortage.of(config, map(config, one), one, false, Optional::empty)
                .orElseThrow()
                .message())
        .contains("counts 2", "has 1 GPU.");
    assertThat(Shortage.of(config, map(config, withheld), withheld, false, Optional::empty))
        .isEmpty();
  }
}
