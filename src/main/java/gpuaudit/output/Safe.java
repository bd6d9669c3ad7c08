package gpuaudit.output;

import java.util.Locale;

/** Makes hostile text harmless to show. Every renderer passes what it prints through this. */
public final class Safe {
  private Safe() {}

  /** Writes out line breaks, escapes, direction overrides and whatever else does not print. */
  public static String text(String hostile) {
    if (hostile.chars().allMatch(c -> c >= ' ' && c < 127)) {
      return hostile;
    }
    StringBuilder safe = new StringBuilder();
    for (int c : hostile.codePoints().toArray()) {
      if (prints(c)) {
        safe.appendCodePoint(c);
      } else {
        safe.append(
            c == '\n' ? "\\n" : String.format(Locale.ROOT, c < 256 ? "\\x%02x" : "\\u%04x", c));
      }
    }
    return safe.toString();
  }

  private static boolean prints(int c) {
    return switch (Character.getType(c)) {
      case Character.CONTROL,
          Character.FORMAT,
          Character.SURROGATE,
          Character.UNASSIGNED,
          Character.LINE_SEPARATOR,
          Character.PARAGRAPH_SEPARATOR ->
          false;
      default -> true;
    };
  }

  /** At most {@code width} characters, ending in "..." if some were cut. */
  public static String cut(String text, int width) {
    return text.codePointCount(0, text.length()) <= width
        ? text
        : text.substring(0, text.offsetByCodePoints(0, width - 3)) + "...";
  }
}
