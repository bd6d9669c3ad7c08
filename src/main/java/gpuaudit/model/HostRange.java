package gpuaudit.model;

import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Host-range notation, which Slurm also uses for files: {@code gpu[01-04,09],login1}. */
public final class HostRange {
  /** Far above any real cluster, and small enough to refuse {@code n[0-999999999]} at once. */
  public static final int LIMIT = 262_144;

  private static final Pattern PART = Pattern.compile("(\\d{1,18})(?:-(\\d{1,18}))?");

  private HostRange() {}

  /**
   * The names, in the order written.
   *
   * @throws IllegalArgumentException if the text is no range, or stands for too many names
   */
  public static List<String> expand(String range) {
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
        String digits = Long.toString(n);
        numbers.add("0".repeat(Math.max(0, bounds.group(1).length() - digits.length())) + digits);
      }
    }
    return numbers;
  }

  private static List<String> product(
      String range, List<String> heads, String middle, List<String> tails) {
    checkSize(range, (long) heads.size() * tails.size());
    if (heads.get(0).length() + middle.length() > 255) {
      throw refused(range, "a name in it is longer than 255 characters");
    }
    List<String> names = new ArrayList<>();
    heads.forEach(head -> tails.forEach(tail -> names.add(head + middle + tail)));
    return names;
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
