package gpuaudit.command.health;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.audit.config.ConfigFile;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;

/** Any config.yaml or health.conf is read, or is refused with the file's name. */
public final class SettingsFuzzer {
  private SettingsFuzzer() {}

  public static void fuzzerTestOneInput(byte[] bytes) {
    String text = new String(bytes, UTF_8);
    assertThat(HealthConf.parse(Path.of("health.conf"), text).faults())
        .allMatch(fault -> fault.contains("health.conf"));
    try {
      ConfigFile.parse("c.yaml", text, "gpu01", List.of("slurm"));
    } catch (IOException refused) {
      assertThat(refused).hasMessageStartingWith("c.yaml");
    }
  }
}
