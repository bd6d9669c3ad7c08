package gpuaudit.scheduler.slurm.lint;

import gpuaudit.host.Host;
import gpuaudit.model.finding.LintFinding;
import gpuaudit.scheduler.slurm.conf.ConfError;
import gpuaudit.scheduler.slurm.conf.ConfFile;
import gpuaudit.scheduler.slurm.conf.ConfSetting;
import gpuaudit.scheduler.slurm.conf.NodeConfig;
import java.nio.file.Path;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;

/** A Slurm configuration in a directory that need not be the one where Slurm reads it. */
public final class ConfigTree {
  /** A short file can stand for billions of names, and lint visits each. */
  private static final int MAX_NAMES = 4_000_000;

  private final Host host;
  private final Path conf;
  private final Set<Path> read = new LinkedHashSet<>();
  private final NodeConfig files;

  /** {@code conf} is its slurm.conf. */
  public ConfigTree(Host host, Path conf) {
    this.host = host;
    this.conf = conf;
    files = NodeConfig.ofFiles(LintFinding.ALL, conf, this::file);
  }

  private ConfFile file(Path path, String cluster) {
    read.add(path);
    ConfFile file = ConfFile.read(host, path, cluster, this::locate);
    long names = 0;
    for (List<ConfSetting> line : file.lines()) {
      for (ConfSetting setting : line) {
        names += setting.value().contains("[") ? NodeConfig.expand(setting.value()).size() : 0;
        if (names > MAX_NAMES) {
          ConfError fault =
              ConfError.in(path, path + ": its ranges stand for more than " + MAX_NAMES + " names");
          return new ConfFile(
              path, List.of(), List.of(), List.of(fault), file.modified(), file.changed());
        }
      }
    }
    return file;
  }

  /**
   * An absolute path is the cluster's, not this machine's. The longest end of it that exists below
   * the directory is the file meant, unless that is the very file which includes it.
   */
  private Path locate(Path included, Path from) {
    Path found = conf.resolveSibling(included).normalize();
    if (included.isAbsolute()
        && !(conf.isAbsolute() && found.startsWith(conf.resolveSibling("").normalize()))) {
      Path named = found;
      found =
          IntStream.range(0, named.getNameCount())
              .mapToObj(
                  skipped -> conf.resolveSibling(named.subpath(skipped, named.getNameCount())))
              .filter(file -> !file.equals(from) && host.exists(file))
              .findFirst()
              .orElse(conf.resolveSibling(named.toString().substring(1)));
    }
    read.add(found);
    return found;
  }

  public Path conf() {
    return conf;
  }

  /** The three files and all that they include. Some may not exist. */
  public Set<Path> paths() {
    return read;
  }

  NodeConfig files() {
    return files;
  }
}
