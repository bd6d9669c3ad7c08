package gpuaudit.command.watch;

import gpuaudit.host.Stat;
import gpuaudit.host.live.LiveHost;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.time.Instant;
import java.util.Optional;
import java.util.function.Supplier;

/** Notices, at each poll, whether the node or the config has changed since the last. */
final class NodeChanges {
  /** A prolog may declare a job whose processes are there already. */
  private static final Path DECLARED = Path.of("/run/gpu-audit/allocations");

  private final LiveHost host;
  private final Supplier<Optional<Stat>> config;
  private final JobChanges jobs = new JobChanges();
  private Optional<Instant> lastDeclared = Optional.empty();
  private Optional<Stat> loadedConfig;
  private Optional<Stat> lastConfig;
  private boolean blind;

  /** It must be made before the config is first read. */
  NodeChanges(LiveHost host, Supplier<Optional<Stat>> config) {
    this.host = host;
    this.config = config;
    loadedConfig = config.get();
    lastConfig = loadedConfig;
  }

  /** A node that goes out of sight, or comes back, earns one audit, which says what is wrong. */
  boolean ofJobs() {
    Optional<Instant> before = lastDeclared;
    boolean wasBlind = blind;
    try {
      lastDeclared = host.stat(DECLARED).map(Stat::modified);
      boolean changed = jobs.poll(host.processFeed());
      blind = false;
      return changed || wasBlind || !lastDeclared.equals(before);
    } catch (UncheckedIOException e) {
      blind = true;
      return !wasBlind;
    }
  }

  /**
   * A file counts once it has been the same for two polls, since an editor may be halfway through
   * it.
   */
  boolean ofConfig() {
    Optional<Stat> now = config.get();
    boolean settled = now.equals(lastConfig) && !now.equals(loadedConfig);
    lastConfig = now;
    loadedConfig = settled ? now : loadedConfig;
    return settled;
  }
}
