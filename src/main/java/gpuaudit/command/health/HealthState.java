package gpuaudit.command.health;

import gpuaudit.host.live.LocalFiles;
import gpuaudit.host.live.RunDirectory;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Optional;

/** What one health check leaves for the next. A healthy node has nothing there. */
public interface HealthState {
  /** On disk, since a drain outlasts a reboot, and a job can fill /run. */
  Path HOLD = Path.of("/var/lib/gpu-audit/drained");

  Path STREAK = Path.of("/var/lib/gpu-audit/streak");

  /** There while an acceptance test has a drained node in service. */
  Path TRIAL = Path.of("/var/lib/gpu-audit/trial");

  Optional<String> read(Path file);

  void write(Path file, String text) throws IOException;

  void remove(Path file) throws IOException;

  static HealthState onDisk() {
    return new HealthState() {
      @Override
      public Optional<String> read(Path file) {
        return LocalFiles.value(file);
      }

      @Override
      public void write(Path file, String text) throws IOException {
        RunDirectory.write(file, text);
      }

      @Override
      public void remove(Path file) throws IOException {
        // On a read-only file system even removing nothing fails.
        if (read(file).isPresent()) {
          LocalFiles.remove(file);
        }
      }
    };
  }
}
