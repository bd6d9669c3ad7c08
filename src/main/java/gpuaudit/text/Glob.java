package gpuaudit.text;

import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.Collection;
import java.util.regex.PatternSyntaxException;

/** Patterns in which * stands for any text, and every other character for itself. */
public final class Glob {
  private Glob() {}

  public static boolean matches(String pattern, String text) {
    int star = pattern.indexOf('*');
    if (star < 0 || !text.regionMatches(0, pattern, 0, star)) {
      return pattern.equals(text);
    }
    // The earliest place for each inner piece leaves the most room for the rest.
    int at = star;
    for (int next; (next = pattern.indexOf('*', star + 1)) >= 0; star = next) {
      at = text.indexOf(pattern.substring(star + 1, next), at);
      if (at < 0) {
        return false;
      }
      at += next - star - 1;
    }
    return text.length() - at >= pattern.length() - star - 1
        && text.endsWith(pattern.substring(star + 1));
  }

  public static boolean any(Collection<String> patterns, String text) {
    for (String pattern : patterns) {
      if (matches(pattern, text)) {
        return true;
      }
    }
    return false;
  }

  /** For other programs' patterns of names, which also have ?, [0-4] and [!0-4]. */
  public static boolean fnmatch(String pattern, String name) {
    try {
      // The JDK also knows {a,b} and backslashes, and takes no ] at the start of a set.
      String plain =
          pattern
              .replaceAll("[{}\\\\]", "\\\\$0")
              .replaceAll("\\*+", "**")
              .replaceAll("\\[]([^]]+)]", "{],[$1]}");
      Path path = Path.of(name);
      return path.getFileSystem().getPathMatcher("glob:" + plain).matches(path);
    } catch (PatternSyntaxException | InvalidPathException notAPattern) {
      return pattern.equals(name);
    }
  }
}
