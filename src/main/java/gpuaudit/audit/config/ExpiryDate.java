package gpuaudit.audit.config;

import java.io.IOException;
import java.time.DateTimeException;
import java.time.LocalDate;
import java.time.Month;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads a date as people write it, and refuses one that could be read two ways. */
final class ExpiryDate {
  private static final Pattern YEAR_FIRST =
      Pattern.compile("(\\d{4})[-/.](\\d{1,2})[-/.](\\d{1,2})(?:[T ]\\d\\d?:\\d\\d.*)?");
  private static final Pattern YEAR_LAST =
      Pattern.compile("(\\d{1,2})[-/.](\\d{1,2})[-/.](\\d{2}|\\d{4})");
  private static final Pattern DAY_MONTH =
      Pattern.compile("(?<day>\\d{1,2})[-. ]+(?<month>\\p{Alpha}{3,})[-., ]+(?<year>\\d{4})");
  private static final Pattern MONTH_DAY =
      Pattern.compile("(?<month>\\p{Alpha}{3,})[. ]+(?<day>\\d{1,2})[, ]+(?<year>\\d{4})");

  private ExpiryDate() {}

  static LocalDate of(Yaml value) throws IOException {
    String text = value.text();
    String advice = "; write it as YYYY-MM-DD";
    try {
      Matcher date = YEAR_FIRST.matcher(text);
      if (date.matches()) {
        return LocalDate.of(number(date, 1), number(date, 2), number(date, 3));
      }
      if (date.usePattern(YEAR_LAST).matches()) {
        int first = number(date, 1);
        int second = number(date, 2);
        if (date.group(3).length() == 2 || (first <= 12 && second <= 12 && first != second)) {
          throw value.error("the date \"" + text + "\" is ambiguous" + advice);
        }
        return LocalDate.of(number(date, 3), Math.min(first, second), Math.max(first, second));
      }
      if (date.usePattern(DAY_MONTH).matches() || date.usePattern(MONTH_DAY).matches()) {
        String name = date.group("month").toUpperCase(Locale.ROOT);
        for (Month month : Month.values()) {
          if (month.name().startsWith(name)) {
            return LocalDate.of(
                Integer.parseInt(date.group("year")), month, Integer.parseInt(date.group("day")));
          }
        }
      }
    } catch (DateTimeException e) {
      throw value.error("there is no such date as \"" + text + "\"" + advice);
    }
    throw value.error("\"" + text + "\" is not a date" + advice);
  }

  private static int number(Matcher date, int group) {
    return Integer.parseInt(date.group(group));
  }
}
