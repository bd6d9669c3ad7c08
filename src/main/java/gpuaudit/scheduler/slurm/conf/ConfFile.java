package gpuaudit.scheduler.slurm.conf;

import gpuaudit.host.Host;
import gpuaudit.text.Errors;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.function.BinaryOperator;

/**
 * One of Slurm's configuration files with all that it includes, read as Slurm reads it.
 *
 * @param lines the settings of each line, in order
 * @param comments settings that are commented out
 * @param faults what could not be understood
 * @param modified when it, or a file that it includes, was last written
 * @param changed the same, but also when one was moved or copied into place with an old time
 */
public record ConfFile(
    Path path,
    List<List<ConfSetting>> lines,
    List<ConfSetting> comments,
    List<ConfError> faults,
    Instant modified,
    Instant changed) {
  private static final int MAX_FILES = 1000;
  private static final int MAX_DEPTH = 16;

  /** Keys that open a line about one thing. The other keys on such a line are not global. */
  private static final Set<String> SUBJECTS =
      Set.of("nodename", "partitionname", "name", "nodeset", "downnodes", "frontendname");

  /**
   * A missing file has no settings.
   *
   * @param cluster stands in for %c until the file names one
   * @param locate finds a file from its name in an Include, and from the file that has that line
   */
  public static ConfFile read(Host host, Path path, String cluster, BinaryOperator<Path> locate) {
    Reader reader = new Reader(host, cluster, locate);
    if (host.exists(path)) {
      reader.readFile(path, 0);
    }
    return new ConfFile(
        path, reader.lines, reader.comments, reader.faults, reader.modified, reader.changed);
  }

  /** The last duplicate wins. */
  public static Optional<ConfSetting> last(List<ConfSetting> settings, String... keys) {
    for (int i = settings.size() - 1; i >= 0; i--) {
      for (String key : keys) {
        if (key.equals(settings.get(i).key())) {
          return Optional.of(settings.get(i));
        }
      }
    }
    return Optional.empty();
  }

  /** The same file with only these lines. */
  public ConfFile with(List<List<ConfSetting>> fewer) {
    return new ConfFile(path, fewer, comments, faults, modified, changed);
  }

  /** The settings that are about no one node, partition or GRES. */
  List<ConfSetting> globals() {
    List<ConfSetting> globals = new ArrayList<>();
    for (List<ConfSetting> line : lines) {
      for (int i = 0; i < line.size() && !SUBJECTS.contains(line.get(i).key()); i++) {
        globals.add(line.get(i));
      }
    }
    return globals;
  }

  public Optional<ConfSetting> global(String key) {
    return last(globals(), key);
  }

  /** The value of a global setting; empty if it is not set. */
  public String value(String key) {
    return global(key).map(ConfSetting::value).orElse("");
  }

  /** Whether it has settings, and none that could not be read. */
  public boolean isUnderstood() {
    return faults.isEmpty() && !lines.isEmpty();
  }

  /** The lines that start with this key, each after what the DEFAULT lines before it have set. */
  public List<List<ConfSetting>> about(String subject) {
    List<ConfSetting> defaults = new ArrayList<>();
    List<List<ConfSetting>> found = new ArrayList<>();
    for (List<ConfSetting> line : lines) {
      if (line.get(0).key().equals(subject) && line.get(0).value().equalsIgnoreCase("DEFAULT")) {
        defaults.addAll(line.subList(1, line.size()));
      } else if (line.get(0).key().equals(subject)) {
        List<ConfSetting> whole = new ArrayList<>(line);
        whole.addAll(1, defaults);
        found.add(whole);
      }
    }
    return found;
  }

  private static final class Reader {
    private final List<List<ConfSetting>> lines = new ArrayList<>();
    private final List<ConfSetting> comments = new ArrayList<>();
    private final List<ConfError> faults = new ArrayList<>();
    private final Host host;
    private final BinaryOperator<Path> locate;
    private Instant modified = Instant.EPOCH;
    private Instant changed = Instant.EPOCH;
    private String cluster;
    private int files;

    Reader(Host host, String cluster, BinaryOperator<Path> locate) {
      this.locate = locate;
      this.host = host;
      this.cluster = cluster;
    }

    void readFile(Path file, int depth) {
      ConfText text;
      try {
        text = ConfText.parse(host.text(file, ConfExcerpt.OF_FILE), file.toString());
      } catch (IOException e) {
        faults.add(ConfError.in(file, Errors.reason(e)));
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
        ConfSetting where = new ConfSetting("", "", file.toString(), statement.line());
        switch (statement.kind()) {
          case HAS_NUL ->
              faults.add(ConfError.at(where, " has NUL bytes, as a crash can leave in a file"));
          case MALFORMED -> faults.add(ConfError.at(where, " is not a list of Key=Value settings"));
          case INCLUDE -> include(statement.included(), file, where, depth);
          case SETTINGS -> {
            lines.add(statement.settings());
            last(statement.settings(), "clustername").ifPresent(name -> cluster = name.value());
          }
        }
      }
    }

    private void include(String written, Path from, ConfSetting where, int depth) {
      String name = written.replace("%c", cluster.toLowerCase(Locale.ROOT));
      if (name.contains("*")) {
        return; // Slurm expands no globs, and skips the line
      }
      if (depth == MAX_DEPTH || ++files > MAX_FILES) {
        if (files <= MAX_FILES + 1) {
          faults.add(
              ConfError.at(
                  where,
                  " goes past " + MAX_DEPTH + " levels or " + MAX_FILES + " files of Include"));
        }
        files = MAX_FILES + 1;
        return;
      }
      Path file = locate.apply(Path.of(name), from);
      try {
        if (host.exists(file)) {
          readFile(file, depth + 1);
          return;
        }
        faults.add(
            new ConfError(
                where.file(),
                where.line(),
                where.where() + " includes " + name + ", which does not exist",
                true));
      } catch (UncheckedIOException e) {
        faults.add(ConfError.at(where, " includes a file that can't be read: " + Errors.reason(e)));
      }
    }
  }
}
