package gpuaudit.command.monitor;

import gpuaudit.host.Excerpt;
import gpuaudit.host.Host;
import gpuaudit.host.Trust;
import gpuaudit.host.live.LiveHost;
import gpuaudit.host.live.LocalFiles;
import gpuaudit.host.live.RunDirectory;
import java.io.IOException;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/** What one audit leaves in /run for the next. While /run is full, it is kept in memory. */
final class StateFile {
  private final Host local = LiveHost.local();
  private final Path file;
  private @Nullable String unsaved;

  StateFile(Path file) {
    this.file = file;
  }

  /** A file that is not root's alone is empty. */
  String read() {
    if (unsaved != null) {
      return unsaved;
    }
    if (!local.exists(file)) {
      return "";
    }
    try {
      Trust.requireRootOnly(local, file);
      return local.text(file, Excerpt.WHOLE);
    } catch (IOException unusable) {
      return "";
    }
  }

  void write(String text) throws IOException {
    unsaved = text;
    RunDirectory.write(file, text);
    unsaved = null;
  }

  void clear() throws IOException {
    unsaved = null;
    LocalFiles.remove(file);
  }
}
