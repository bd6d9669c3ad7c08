package gpuaudit.scheduler.slurm.conf;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.Nodes;
import gpuaudit.host.live.LiveHost;
import gpuaudit.model.evidence.Inventory;
import gpuaudit.scheduler.slurm.advice.SlurmDiagnoser;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Map;

/**
 * Any slurm.conf, cgroup.conf and gres.conf give a diagnosis or a fault that names its file, and
 * their excerpts read the same.
 */
public final class ConfigFuzzer {
  private static final List<String> FILES = List.of("slurm.conf", "cgroup.conf", "gres.conf");
  private static Path dir;

  private ConfigFuzzer() {}

  public static void fuzzerInitialize() throws IOException {
    dir = Files.createTempDirectory(Path.of(""), "conf");
  }

  /** The files are parted by form feeds. */
  public static void fuzzerTestOneInput(byte[] bytes) throws IOException {
    String text = new String(bytes, ISO_8859_1);
    SameAsWhole.conf(text);
    if (text.replaceAll("[\\\\\\s\0]|#.*", "").matches("(?is).*include.*/.*")) {
      return; // it could name any file of this machine
    }
    String[] parts = text.split("\f", -1);
    for (int i = 0; i < FILES.size(); i++) {
      Files.writeString(dir.resolve(FILES.get(i)), i < parts.length ? parts[i] : "", ISO_8859_1);
    }
    Inventory inventory = Nodes.inventory(bytes.length % 2 * 2, 1, 0);
    NodeConfig config =
        NodeConfig.read(
            new Install(
                LiveHost.local(),
                dir.resolve("slurm.conf"),
                null,
                Install.Registration.STATIC,
                List.of(),
                List.of()),
            List.of("gpu01"));
    GresMap map = GresMap.of(config, inventory, file -> file, Slurmd.UNKNOWN);
    SlurmDiagnoser diagnoser =
        new SlurmDiagnoser(
            config,
            map,
            inventory,
            new SlurmDiagnoser.SinceLoaded("24.11.5", Instant.EPOCH, Map.of()),
            true,
            new SlurmDiagnoser.Lookups(() -> false, () -> inventory));
    diagnoser.settings();
    config.secondsToEnd();
    assertThat(diagnoser.diagnoses()).allMatch(diagnosis -> !diagnosis.fix().toString().isBlank());
    assertThat(config.faults()).allMatch(fault -> fault.text().contains(dir.toString()));
    assertThat(map.fault() == null || map.fault().text().contains(dir.toString()))
        .as("%s", map.fault())
        .isTrue();
  }
}
