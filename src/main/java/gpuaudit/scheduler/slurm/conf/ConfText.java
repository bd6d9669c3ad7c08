package gpuaudit.scheduler.slurm.conf;

import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The text of one of Slurm's configuration files, split into statements as Slurm splits it.
 *
 * @param comments settings that are commented out
 */
public record ConfText(List<Statement> statements, List<ConfSetting> comments) {
  /** Its groups are the key, and the value with quotes or without. */
  public static final Pattern PAIR =
      Pattern.compile("\\s*+([\\w.]++)\\s*+[-*+/]?=\\s*+(?:\"([^\"]*+)\"(?=\\s|$)|(\\S*+))");

  private static final Pattern INCLUDE = Pattern.compile("(?i)\\s*include\\s+(\\S+)\\s*");

  /** What a line is. */
  enum Kind {
    SETTINGS,
    INCLUDE,
    HAS_NUL,
    MALFORMED
  }

  /**
   * A line with its continuations.
   *
   * @param included the file that an Include names; otherwise empty
   */
  record Statement(Kind kind, int line, List<ConfSetting> settings, String included) {}

  static ConfText parse(String text, String file) {
    List<Statement> statements = new ArrayList<>();
    List<ConfSetting> comments = new ArrayList<>();
    List<String> physical = List.of(text.split("\n", -1));
    // Each piece of a continued line keeps its own number, so that a fix names the right one.
    TreeMap<Integer, Integer> numbers = new TreeMap<>();
    StringBuilder logical = new StringBuilder();
    for (int i = 0; i < physical.size(); i++) {
      numbers.put(logical.length(), i + 1);
      int hash = commentStart(physical.get(i));
      if (hash < physical.get(i).length()) {
        pairs(physical.get(i).substring(hash).replaceFirst("^#+", ""), file, i + 1)
            .ifPresent(comments::addAll);
      }
      logical.append(code(physical.get(i)));
      if (!continues(physical.get(i)) || i == physical.size() - 1) {
        if (!logical.toString().isBlank()) {
          statements.add(statement(logical.toString(), file, numbers));
        }
        logical.setLength(0);
        numbers.clear();
      }
    }
    return new ConfText(statements, comments);
  }

  /**
   * The settings in a piece of text such as {@code a=1 b="2 3"}; nothing if it has anything else.
   */
  static Optional<List<ConfSetting>> pairs(String text, String file, int line) {
    List<ConfSetting> pairs = new ArrayList<>();
    Matcher pair = PAIR.matcher(text);
    int end = withoutTrailingSpace(text).length();
    for (int at = 0; at < end; at = pair.end()) {
      if (!pair.region(at, text.length()).lookingAt()) {
        return Optional.empty();
      }
      pairs.add(
          new ConfSetting(
              pair.group(1).toLowerCase(Locale.ROOT),
              pair.group(pair.group(2) == null ? 3 : 2),
              file,
              line));
    }
    return Optional.of(pairs);
  }

  /** A physical line without its comment, its end, and the backslash that continues it. */
  public static String code(String line) {
    String code = uncommented(line);
    return code.substring(0, code.length() - backslashesEnding(code) % 2);
  }

  public static boolean continues(String line) {
    return backslashesEnding(uncommented(line)) % 2 == 1;
  }

  private static String uncommented(String line) {
    return withoutTrailingSpace(line.substring(0, commentStart(line)));
  }

  /** Slurm knows only ASCII's white space. Java's strip() takes more. */
  private static String withoutTrailingSpace(String text) {
    int end = text.length();
    while (end > 0 && " \t\n\013\f\r".indexOf(text.charAt(end - 1)) >= 0) {
      end--;
    }
    return text.substring(0, end);
  }

  private static int backslashesEnding(String code) {
    int count = 0;
    while (count < code.length() && code.charAt(code.length() - 1 - count) == '\\') {
      count++;
    }
    return count;
  }

  public static int commentStart(String text) {
    for (int at = 0; at < text.length(); at += text.charAt(at) == '\\' ? 2 : 1) {
      if (text.charAt(at) == '#') {
        return at;
      }
    }
    return text.length();
  }

  private static Statement statement(
      String text, String file, NavigableMap<Integer, Integer> numbers) {
    int first = Objects.requireNonNull(numbers.firstEntry()).getValue();
    if (text.indexOf('\0') >= 0) {
      return new Statement(Kind.HAS_NUL, first, List.of(), "");
    }
    Matcher include = INCLUDE.matcher(text);
    if (include.matches()) {
      return new Statement(Kind.INCLUDE, first, List.of(), include.group(1));
    }
    Optional<List<ConfSetting>> pairs = pairs(text, file, first);
    if (pairs.isEmpty()) {
      return new Statement(Kind.MALFORMED, first, List.of(), "");
    }
    if (numbers.size() == 1 && text.indexOf('\\') < 0) {
      return new Statement(Kind.SETTINGS, first, pairs.get(), "");
    }
    Matcher place = PAIR.matcher(text);
    List<ConfSetting> settings = new ArrayList<>();
    for (ConfSetting pair : pairs.get()) {
      int number =
          place.find()
              ? Objects.requireNonNull(numbers.floorEntry(place.start(1))).getValue()
              : first;
      settings.add(new ConfSetting(pair.key(), unescaped(pair.value()), file, number));
    }
    return new Statement(Kind.SETTINGS, first, settings, "");
  }

  private static String unescaped(String value) {
    return value.indexOf('\\') < 0 ? value : value.replaceAll("\\\\(.)", "$1");
  }
}
