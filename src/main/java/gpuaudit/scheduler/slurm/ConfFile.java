package gpuaudit.scheduler.slurm;

import gpuaudit.host.HostFiles;
import gpuaudit.host.Stat;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * One of Slurm's configuration files with all that it includes, read as Slurm reads it.
 *
 * @param lines the settings of each line, in order
 * @param comments settings that are commented out
 * @param faults what could not be understood, each naming its place
 * @param modified when it, or a file that it includes, last changed
 */
record ConfFile(
    Path path,
    List<List<Setting>> lines,
    List<Setting> comments,
    List<String> faults,
    Instant modified) {
  private static final int MAX_FILES = 1000;
  private static final int MAX_DEPTH = 16;
  private static final Pattern PAIR =
      Pattern.compile("\\s*+([\\w.]++)\\s*+[-*+/]?=\\s*+(?:\"([^\"]*+)\"(?=\\s|$)|(\\S*+))");
  private static final Pattern INCLUDE = Pattern.compile("(?i)\\s*include\\s+(\\S+)\\s*");

  /** Keys that open a line about one thing. The other keys on such a line are not global. */
  private static final Set<String> SUBJECTS =
      Set.of("nodename", "partitionname", "name", "nodeset", "downnodes", "frontendname");

  /** A missing file has no settings. {@code cluster} stands in for %c until the file names one. */
  static ConfFile read(Path path, String cluster) {
    Reader reader = new Reader(path, cluster);
    if (HostFiles.exists(path)) {
      reader.readFile(path, 0);
    }
    return new ConfFile(path, reader.lines, reader.comments, reader.faults, reader.modified);
  }

  /**
   * The settings in a piece of text such as {@code a=1 b="2 3"}; nothing if it has anything else.
   */
  static Optional<List<Setting>> pairs(String text, String file, int line) {
    List<Setting> pairs = new ArrayList<>();
    Matcher pair = PAIR.matcher(text);
    int end = text.stripTrailing().length();
    for (int at = 0; at < end; at = pair.end()) {
      if (!pair.region(at, text.length()).lookingAt()) {
        return Optional.empty();
      }
      pairs.add(
          new Setting(
              pair.group(1).toLowerCase(Locale.ROOT),
              pair.group(pair.group(2) == null ? 3 : 2),
              file,
              line));
    }
    return Optional.of(pairs);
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
    private final Path top;
    private Instant modified = Instant.EPOCH;
    private String cluster;
    private int files;

    Reader(Path top, String cluster) {
      this.top = top;
      this.cluster = cluster;
    }

    void readFile(Path file, int depth) {
      List<String> physical;
      try {
        physical = List.of(HostFiles.text(file).split("\n", -1));
      } catch (IOException e) {
        faults.add(HostFiles.reason(e));
        return;
      }
      Stat.of(file)
          .map(Stat::modified)
          .filter(modified::isBefore)
          .ifPresent(time -> modified = time);
      // Each piece of a continued line keeps its own number, so that a fix names the right one.
      TreeMap<Integer, Integer> numbers = new TreeMap<>();
      StringBuilder logical = new StringBuilder();
      for (int i = 0; i < physical.size(); i++) {
        numbers.put(logical.length(), i + 1);
        String text = withoutComment(physical.get(i), file, i + 1).stripTrailing();
        int backslashes = 0;
        while (backslashes < text.length()
            && text.charAt(text.length() - 1 - backslashes) == '\\') {
          backslashes++;
        }
        logical.append(text, 0, text.length() - backslashes % 2);
        if (backslashes % 2 == 0 || i == physical.size() - 1) {
          readLine(logical.toString(), file, numbers, depth);
          logical.setLength(0);
          numbers.clear();
        }
      }
    }

    private String withoutComment(String text, Path file, int number) {
      for (int at = 0; at < text.length(); at += text.charAt(at) == '\\' ? 2 : 1) {
        if (text.charAt(at) == '#') {
          pairs(text.substring(at).replaceFirst("^#+", ""), file.toString(), number)
              .ifPresent(comments::addAll);
          return text.substring(0, at);
        }
      }
      return text;
    }

    private void readLine(
        String text, Path file, NavigableMap<Integer, Integer> numbers, int depth) {
      int first = Objects.requireNonNull(numbers.firstEntry()).getValue();
      if (text.indexOf('\0') >= 0) {
        faults.add(file + " (line " + first + ") has NUL bytes, as a crash can leave in a file");
        return;
      }
      Matcher include = INCLUDE.matcher(text);
      if (include.matches()) {
        include(
            include.group(1).replace("%c", cluster.toLowerCase(Locale.ROOT)),
            file + " (line " + first + ")",
            depth);
        return;
      }
      Optional<List<Setting>> pairs = pairs(text, file.toString(), first);
      if (pairs.isEmpty()) {
        faults.add(file + " (line " + first + ") is not a list of Key=Value settings");
      } else if (!pairs.get().isEmpty()) {
        Matcher place = PAIR.matcher(text);
        List<Setting> line = new ArrayList<>();
        for (Setting pair : pairs.get()) {
          int number =
              place.find()
                  ? Objects.requireNonNull(numbers.floorEntry(place.start(1))).getValue()
                  : first;
          line.add(new Setting(pair.key(), unescaped(pair.value()), pair.file(), number));
        }
        lines.add(line);
        last(line, "clustername").ifPresent(name -> cluster = name.value());
      }
    }

    private static String unescaped(String value) {
      return value.indexOf('\\') < 0 ? value : value.replaceAll("\\\\(.)", "$1");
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
      } else if (!HostFiles.exists(top.resolveSibling(name))) {
        faults.add(where + " includes " + name + ", which does not exist");
      } else {
        readFile(top.resolveSibling(name), depth + 1);
      }
    }
  }
}
