package gpuaudit.collect.scheduler.slurm;

import gpuaudit.host.Host;
import gpuaudit.text.Errors;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/**
 * One of Slurm's configuration files with all that it includes, read as Slurm reads it.
 *
 * @param lines the settings of each line, in order
 * @param comments settings that are commented out
 * @param faults what could not be understood, each naming its place
 * @param modified when it, or a file that it includes, was last written
 * @param changed the same, but also when one was moved or copied into place with an old time
 */
record ConfFile(
    Path path,
    List<List<Setting>> lines,
    List<Setting> comments,
    List<String> faults,
    Instant modified,
    Instant changed) {
  private static final int MAX_FILES = 1000;
  private static final int MAX_DEPTH = 16;

  /** Keys that open a line about one thing. The other keys on such a line are not global. */
  private static final Set<String> SUBJECTS =
      Set.of("nodename", "partitionname", "name", "nodeset", "downnodes", "frontendname");

  /** A missing file has no settings. {@code cluster} stands in for %c until the file names one. */
  static ConfFile read(Host host, Path path, String cluster) {
    Reader reader = new Reader(host, path, cluster);
    if (host.exists(path)) {
      reader.readFile(path, 0);
    }
    return new ConfFile(
        path, reader.lines, reader.comments, reader.faults, reader.modified, reader.changed);
  }

  /** The last duplicate wins. */
  static Optional<Setting> last(List<Setting> settings, String... keys) {
    return settings.stream()
        .filter(setting -> List.of(keys).contains(setting.key()))
        .reduce((first, second) -> second);
  }

  Optional<Setting> global(String key) {
    return last(
        lines.stream()
            .flatMap(line -> line.stream().takeWhile(setting -> !SUBJECTS.contains(setting.key())))
            .toList(),
        key);
  }

  /** The lines that start with this key, each after what the DEFAULT lines before it have set. */
  List<List<Setting>> about(String subject) {
    List<Setting> defaults = new ArrayList<>();
    List<List<Setting>> found = new ArrayList<>();
    for (List<Setting> line : lines) {
      if (line.get(0).key().equals(subject) && line.get(0).value().equalsIgnoreCase("DEFAULT")) {
        defaults.addAll(line.subList(1, line.size()));
      } else if (line.get(0).key().equals(subject)) {
        found.add(
            Stream.of(line.subList(0, 1), defaults, line.subList(1, line.size()))
                .flatMap(List::stream)
                .toList());
      }
    }
    return found;
  }

  private static final class Reader {
    private final List<List<Setting>> lines = new ArrayList<>();
    private final List<Setting> comments = new ArrayList<>();
    private final List<String> faults = new ArrayList<>();
    private final Host host;
    private final Path top;
    private Instant modified = Instant.EPOCH;
    private Instant changed = Instant.EPOCH;
    private String cluster;
    private int files;

    Reader(Host host, Path top, String cluster) {
      this.host = host;
      this.top = top;
      this.cluster = cluster;
    }

    void readFile(Path file, int depth) {
      ConfText text;
      try {
        text = ConfText.parse(host.text(file, ConfExcerpt.OF_FILE), file.toString());
      } catch (IOException e) {
        faults.add(Errors.reason(e));
        return;
      }
      host.stat(file)
          .ifPresent(
              stat -> {
                modified = Collections.max(List.of(modified, stat.modified()));
                changed = Collections.max(List.of(changed, stat.changed()));
              });
      comments.addAll(text.comments());
      for (ConfText.Statement statement : text.statements()) {
        String where = file + " (line " + statement.line() + ")";
        switch (statement.kind()) {
          case HAS_NUL -> faults.add(where + " has NUL bytes, as a crash can leave in a file");
          case MALFORMED -> faults.add(where + " is not a list of Key=Value settings");
          case INCLUDE ->
              include(
                  statement.included().replace("%c", cluster.toLowerCase(Locale.ROOT)),
                  where,
                  depth);
          case SETTINGS -> {
            lines.add(statement.settings());
            last(statement.settings(), "clustername").ifPresent(name -> cluster = name.value());
          }
        }
      }
    }

    private void include(String name, String where, int depth) {
      if (name.contains("*")) {
        return; // Slurm expands no globs, and skips the line
      }
      if (depth == MAX_DEPTH || ++files > MAX_FILES) {
        if (files <= MAX_FILES + 1) {
          faults.add(
              where + " goes past " + MAX_DEPTH + " levels or " + MAX_FILES + " files of Include");
        }
        files = MAX_FILES + 1;
      } else if (!host.exists(top.resolveSibling(name))) {
        faults.add(where + " includes " + name + ", which does not exist");
      } else {
        readFile(top.resolveSibling(name), depth + 1);
      }
    }
  }
}
