package gpuaudit.text;

import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.StringJoiner;
import java.util.stream.IntStream;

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

  /** "0.25", "5.3" or "1,204": the smaller a number, the more decimals it keeps. */
  public static String number(double value) {
    return String.format(Locale.ROOT, value >= 100 ? "%,.0f" : value >= 1 ? "%.1f" : "%.3f", value)
        .replaceFirst("\\.0+$|(\\.\\d*[1-9])0+$", "$1");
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

  /** The sentences that are not empty, with a space between them. */
  public static String sentences(String... sentences) {
    StringJoiner text = new StringJoiner(" ");
    for (String sentence : sentences) {
      if (!sentence.isEmpty()) {
        text.add(sentence);
      }
    }
    return text.toString();
  }

  /** The choice that is spelled most like {@code typed}. There must be at least one. */
  public static String nearest(String typed, Collection<String> choices) {
    String start = typed.substring(0, Math.min(typed.length(), 64));
    return choices.stream()
        .min(Comparator.comparing(choice -> distance(start, choice)))
        .orElseThrow();
  }

  /** One letter is wrong, missing or extra, or two neighbours have changed places. */
  public static boolean isOneSlipFrom(String typed, String word) {
    if (Math.abs(typed.length() - word.length()) > 1) {
      return false;
    }
    return distance(typed, word) == 1
        || IntStream.range(1, word.length())
            .mapToObj(
                i ->
                    word.substring(0, i - 1)
                        + word.charAt(i)
                        + word.charAt(i - 1)
                        + word.substring(i + 1))
            .anyMatch(swapped -> swapped.equals(typed) && !swapped.equals(word));
  }

  /** Levenshtein's. */
  private static int distance(String from, String to) {
    int[] row = IntStream.rangeClosed(0, to.length()).toArray();
    for (int i = 1; i <= from.length(); i++) {
      int diagonal = row[0]++;
      for (int j = 1; j <= to.length(); j++) {
        int replaced = diagonal + (from.charAt(i - 1) == to.charAt(j - 1) ? 0 : 1);
        diagonal = row[j];
        row[j] = Math.min(replaced, Math.min(row[j], row[j - 1]) + 1);
      }
    }
    return row[to.length()];
  }
}
