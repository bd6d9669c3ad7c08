package gpuaudit.text;

import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Host-range notation, which Slurm also uses for files: {@code gpu[01-04,09],login1}. */
public final class HostRange {
  /** Far above any real cluster, and small enough to refuse {@code n[0-999999999]} at once. */
  public static final int LIMIT = 262_144;

  private static final Pattern SUFFIX = Pattern.compile("][^,]");
  private static final Pattern PART = Pattern.compile("(\\d{1,18})(?:-(\\d{1,18}))?");

  private static final Pattern LAST_NUMBER =
      Pattern.compile("(.*?)(\\d{1,18})(\\D*)", Pattern.DOTALL);

  /** Names in the order in which people count them: gpu9 before gpu10. */
  public static final Comparator<String> ORDER = Comparator.comparing(HostRange::sortKey);

  private HostRange() {}

  /** The name with its numbers padded to one width. */
  public static String sortKey(String name) {
    StringBuilder key = new StringBuilder();
    for (int at = 0, end; at < name.length(); at = end) {
      end = at;
      while (end < name.length() && end - at < 18 && isDigit(name.charAt(end))) {
        end++;
      }
      key.append(end == at ? "" : "0".repeat(18 - end + at));
      end = Math.max(end, at + 1);
      key.append(name, at, end);
    }
    return key.toString();
  }

  private static boolean isDigit(char c) {
    return c >= '0' && c <= '9';
  }

  /**
   * Each name once, in {@link #ORDER}. It makes each key only once, for a cluster's worth of names.
   */
  public static List<String> sorted(Collection<String> names) {
    return names.stream()
        .distinct()
        .map(name -> Map.entry(sortKey(name), name))
        .sorted(Map.Entry.comparingByKey())
        .map(Map.Entry::getValue)
        .toList();
  }

  /**
   * A range that keeps the order given, as NodeAddr= must, and has no text after a bracket, which
   * older releases of Slurm refuse.
   */
  public static String foldForSlurm(List<String> names) {
    if (names.size() == 1) {
      return names.get(0);
    }
    String folded = fold(names);
    return !SUFFIX.matcher(folded).find() && expand(folded).equals(names)
        ? folded
        : String.join(",", names);
  }

  /** The reverse of {@link #expand}, on each name's last number. */
  public static String fold(Collection<String> names) {
    Map<List<String>, List<String>> numbers = new LinkedHashMap<>();
    for (String name : sorted(names)) {
      Matcher parts = LAST_NUMBER.matcher(name);
      boolean numbered = parts.matches();
      numbers
          .computeIfAbsent(
              numbered ? List.of(parts.group(1), parts.group(3)) : List.of(name),
              unused -> new ArrayList<>())
          .add(numbered ? parts.group(2) : "");
    }
    StringJoiner folded = new StringJoiner(",");
    numbers.forEach(
        (around, all) ->
            folded.add(String.join(all.size() == 1 ? all.get(0) : "[" + runs(all) + "]", around)));
    return folded.toString();
  }

  private static String runs(List<String> numbers) {
    StringJoiner runs = new StringJoiner(",");
    for (int first = 0, last; first < numbers.size(); first = last + 1) {
      String low = numbers.get(first);
      last = first;
      while (last + 1 < numbers.size()
          && numbers
              .get(last + 1)
              .equals(padded(Long.parseLong(numbers.get(last)) + 1, low.length()))) {
        last++;
      }
      runs.add(last == first ? low : low + "-" + numbers.get(last));
    }
    return runs.toString();
  }

  private static String padded(long number, int width) {
    String digits = Long.toString(number);
    return "0".repeat(Math.max(0, width - digits.length())) + digits;
  }

  /**
   * The names, in the order written.
   *
   * @throws IllegalArgumentException if the text is no range, or stands for too many names
   */
  public static List<String> expand(String range) {
    if (isOneName(range)) {
      return List.of(range);
    }
    List<String> names = new ArrayList<>();
    List<String> current = List.of("");
    String text = range + ",";
    for (int at = 0, from = 0; at < text.length(); at++) {
      char c = text.charAt(at);
      if (c == '[') {
        int close = text.indexOf(']', at);
        if (close < 0) {
          throw refused(range, "a [ is never closed");
        }
        current =
            product(
                range,
                current,
                text.substring(from, at),
                numbers(range, text.substring(at + 1, close)));
        at = close;
        from = close + 1;
      } else if (c == ']') {
        throw refused(range, "a ] has no [");
      } else if (c == ',' || Character.isWhitespace(c)) {
        product(range, current, text.substring(from, at), List.of("")).stream()
            .filter(name -> !name.isEmpty())
            .forEach(names::add);
        checkSize(range, names.size());
        current = List.of("");
        from = at + 1;
      }
    }
    return names;
  }

  private static boolean isOneName(String text) {
    for (int at = 0; at < text.length(); at++) {
      char c = text.charAt(at);
      if (c == '[' || c == ']' || c == ',' || Character.isWhitespace(c)) {
        return false;
      }
    }
    return !text.isEmpty() && text.length() <= 255;
  }

  /** The numbers inside one pair of brackets, padded to the width of each lower bound. */
  private static List<String> numbers(String range, String inside) {
    List<String> numbers = new ArrayList<>();
    for (String part : inside.split(",", -1)) {
      Matcher bounds = PART.matcher(part.strip());
      if (!bounds.matches()) {
        throw refused(range, "\"" + part + "\" is not a number or a range of numbers");
      }
      long low = Long.parseLong(bounds.group(1));
      long high = bounds.group(2) == null ? low : Long.parseLong(bounds.group(2));
      if (high < low) {
        throw refused(range, part + " runs backwards");
      }
      checkSize(range, numbers.size() + high - low + 1);
      for (long n = low; n <= high; n++) {
        numbers.add(padded(n, bounds.group(1).length()));
      }
    }
    return numbers;
  }

  private static List<String> product(
      String range, List<String> heads, String middle, List<String> tails) {
    checkSize(range, (long) heads.size() * tails.size());
    if (longest(heads) + middle.length() + longest(tails) > 255) {
      throw refused(range, "a name in it is longer than 255 characters");
    }
    List<String> names = new ArrayList<>();
    heads.forEach(head -> tails.forEach(tail -> names.add(head + middle + tail)));
    return names;
  }

  private static int longest(List<String> texts) {
    int longest = 0;
    for (String text : texts) {
      longest = Math.max(longest, text.length());
    }
    return longest;
  }

  private static void checkSize(String range, long size) {
    if (size > LIMIT) {
      throw refused(range, "it stands for more than " + LIMIT + " names");
    }
  }

  private static IllegalArgumentException refused(String range, String why) {
    return new IllegalArgumentException("bad range \"" + range + "\": " + why);
  }
}
