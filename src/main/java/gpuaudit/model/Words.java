package gpuaudit.model;

import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Locale;

/** Small pieces of English that messages share. */
public final class Words {
  private Words() {}

  /** An enum constant as reports and options spell it: {@code GPU_LEAK} is {@code gpu-leak}. */
  public static String kebab(Enum<?> constant) {
    return constant.name().toLowerCase(Locale.ROOT).replace('_', '-');
  }

  /** "1 job", "2 jobs", "2 processes". */
  public static String count(long number, String noun) {
    return number + " " + plural(number, noun);
  }

  public static String plural(long number, String noun) {
    return number == 1 ? noun : noun + (noun.endsWith("s") ? "es" : "s");
  }

  /** "a, b and c". */
  public static String list(Collection<?> items) {
    List<String> words = items.stream().map(String::valueOf).toList();
    int last = words.size() - 1;
    return last < 1
        ? String.join("", words)
        : String.join(", ", words.subList(0, last)) + " and " + words.get(last);
  }

  /** Like {@link #list}, ending in "and 7 more" past {@code most} items. */
  public static String some(Collection<?> items, int most) {
    if (items.size() <= most + 1) {
      return list(items);
    }
    List<Object> shown = new ArrayList<>(items.stream().limit(most).toList());
    shown.add((items.size() - most) + " more");
    return list(shown);
  }

  /** Up to ten digits, which covers every id that the kernel has. */
  public static boolean isNumber(String text) {
    for (int i = 0; i < text.length(); i++) {
      if (text.charAt(i) < '0' || text.charAt(i) > '9') {
        return false;
      }
    }
    return !text.isEmpty() && text.length() <= 10;
  }

  public static String capital(String text) {
    return text.isEmpty() ? text : Character.toUpperCase(text.charAt(0)) + text.substring(1);
  }

  /** The parts between separators, without empty ones. */
  public static List<String> split(String text, char separator) {
    List<String> parts = new ArrayList<>();
    for (int start = 0, end; start < text.length(); start = end + 1) {
      end = text.indexOf(separator, start);
      end = end < 0 ? text.length() : end;
      if (end > start) {
        parts.add(text.substring(start, end));
      }
    }
    return parts;
  }
}
