package gpuaudit.command.history;

import gpuaudit.text.Times;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.OffsetDateTime;
import java.time.ZonedDateTime;
import java.time.format.DateTimeParseException;
import java.util.Locale;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Reads a time as an admin types it. */
public final class Moment {

  private Moment() {}

  /** A time of day alone is the last one that has passed. */
  public static Instant parse(String typed, ZonedDateTime now) throws IOException {
    LocalDate today = now.toLocalDate();
    String text =
        typed
            .strip()
            .toLowerCase(Locale.ROOT)
            .replace("yesterday", today.minusDays(1).toString())
            .replace("today", today.toString())
            .replaceFirst("(^| )(\\d:)", "$10$2");
    if (text.equals("now")) {
      return now.toInstant();
    }
    // A bare number might be meant as a year or an hour.
    Optional<Duration> ago =
        Times.duration(text.replaceAll("^-| ago$", ""))
            .filter(any -> text.matches(".*\\d ?[smhdw].*"));
    if (ago.isPresent()) {
      return now.toInstant().minusSeconds(ago.get().toSeconds());
    }
    try {
      if (text.matches("\\d\\d:.*")) {
        ZonedDateTime time = now.with(LocalTime.parse(text));
        return (time.isAfter(now) ? time.minusDays(1) : time).toInstant();
      }
      String iso =
          text.toUpperCase(Locale.ROOT)
              .replaceFirst("^\\d{4}-\\d\\d-\\d\\d$", "$0T00:00")
              .replace(' ', 'T');
      if (iso.matches("\\d{4}-.*")) {
        return iso.matches(".*T.*[-+Z].*")
            ? OffsetDateTime.parse(iso).toInstant()
            : LocalDateTime.parse(iso).atZone(now.getZone()).toInstant();
      }
    } catch (DateTimeParseException e) {
      throw refusal(typed, e);
    }
    throw refusal(typed, null);
  }

  /** The same for the end of a period, where a day means its last second. */
  public static Instant parseEnd(String typed, ZonedDateTime now) throws IOException {
    Instant time = parse(typed, now);
    return typed.strip().matches("(?i)yesterday|today|\\d{4}-\\d\\d-\\d\\d")
        ? time.atZone(now.getZone()).plusDays(1).minusSeconds(1).toInstant()
        : time;
  }

  private static IOException refusal(String typed, @Nullable Exception cause) {
    return new IOException(
        "'" + typed + "' is not a time such as 8h, 22:00, yesterday or '2027-01-12 22:00'", cause);
  }
}
