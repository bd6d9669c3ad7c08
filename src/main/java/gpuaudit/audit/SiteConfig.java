package gpuaudit.audit;

import gpuaudit.audit.config.ConfigFile;
import gpuaudit.host.Excerpt;
import gpuaudit.host.Host;
import gpuaudit.host.Trust;
import gpuaudit.model.settings.Settings;
import java.io.IOException;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/** Reads the admin's config file. It is this machine's, also where the node is a replay. */
public final class SiteConfig {
  private SiteConfig() {}

  /** The settings of the live node. With no file named, a missing default file is no error. */
  public static Settings ofLiveNode(Host local, Host node, @Nullable Path named)
      throws IOException {
    Path file = named == null ? ConfigFile.DEFAULT : named;
    // A container that was given no config of its own goes by the node's.
    Host host = named == null && local.lstat(file).isEmpty() ? node : local;
    if (named == null && host.lstat(file).isEmpty()) {
      return Settings.DEFAULT;
    }
    // Whoever can write the file can waive any leak.
    if (node.auditor().root()) {
      Trust.requireRootOnly(host, file);
    }
    return read(host, file, node.auditor().hostName());
  }

  /** The settings that a file of {@code local} has for the host of this name. */
  public static Settings read(Host local, Path file, String hostName) throws IOException {
    return ConfigFile.parse(
        file.toString(),
        local.text(file, Excerpt.WHOLE),
        hostName,
        Schedulers.all().stream().map(scheduler -> scheduler.names().id()).toList());
  }
}
