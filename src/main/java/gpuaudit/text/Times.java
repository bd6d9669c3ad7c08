package gpuaudit.text;

import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Times and lengths of time, as people read and type them. */
public final class Times {
  private static final Pattern LENGTH =
      Pattern.compile(
          "(\\d{1,5}(?:\\.\\d{1,3})?) ?(s|m|min|h|d|w|(?:second|minute|hour|day|week)s?|)");
  private static final Map<String, Integer> SECONDS =
      Map.of("m", 60, "h", 3600, "d", 86_400, "w", 604_800);

  private Times() {}

  /** Reads "90", "1.5", "15m", "2h" or "3 days". A bare number is in seconds. */
  public static Optional<Duration> duration(String typed) {
    Matcher length = LENGTH.matcher(typed.toLowerCase(Locale.ROOT));
    if (!length.matches()) {
      return Optional.empty();
    }
    int unit =
        length.group(2).isEmpty() ? 1 : SECONDS.getOrDefault(length.group(2).substring(0, 1), 1);
    return Optional.of(
        Duration.ofMillis((long) (Double.parseDouble(length.group(1)) * 1000 * unit)));
  }

  /** "2027-01-12 09:30:00". */
  public static String inZone(Instant time, ZoneId zone) {
    return DateTimeFormatter.ofPattern("uuuu-MM-dd HH:mm:ss", Locale.ROOT)
        .format(time.atZone(zone));
  }

  public static String inUtc(Instant time) {
    return inZone(time, ZoneOffset.UTC) + " UTC";
  }

  /** "2027-01-12 01:02:00 to 06:40:00". */
  public static String span(Instant from, Instant to, ZoneId zone) {
    if (from.equals(to)) {
      return inZone(from, zone);
    }
    boolean sameDay = LocalDate.ofInstant(to, zone).equals(LocalDate.ofInstant(from, zone));
    return inZone(from, zone)
        + " to "
        + (sameDay
            ? DateTimeFormatter.ofPattern("HH:mm:ss", Locale.ROOT).format(to.atZone(zone))
            : inZone(to, zone));
  }

  public static String nameOf(ZoneId zone) {
    return zone.normalized().equals(ZoneOffset.UTC) ? "UTC" : zone.getId();
  }
}
