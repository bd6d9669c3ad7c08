package gpuaudit.command.options;

import gpuaudit.host.live.LiveHost;
import java.io.IOException;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** {@code --host-root}, for an auditor in a container. */
public final class HostOption {
  @Option(
      names = "--host-root",
      paramLabel = "DIR",
      description =
          "In a container, the host's root directory. With the host's processes in sight, it is"
              + " found without this.")
  private @Nullable Path dir;

  private @Nullable LiveHost host;

  boolean isGiven() {
    return dir != null;
  }

  public LiveHost host() throws IOException {
    if (host == null) {
      host = dir == null ? LiveHost.node() : LiveHost.through(dir);
    }
    return host;
  }

  public ReplayOption.Node node() throws IOException {
    return new ReplayOption.Node(host(), null);
  }
}
