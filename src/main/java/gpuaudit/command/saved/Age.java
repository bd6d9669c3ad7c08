package gpuaudit.command.saved;

import gpuaudit.model.report.Report;
import gpuaudit.text.Times;
import gpuaudit.text.Words;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;

/** Says how old saved reports are, so that an OK of long ago does not pass for today's. */
public final class Age {
  /** A node that is audited on a schedule has a newer report than this. */
  private static final Duration FRESH = Duration.ofMinutes(15);

  private Age() {}

  /** Likewise, an OK of one job must not pass for the node's. */
  public static Report noted(Report report, Instant now) {
    String limits =
        Words.sentences(
            report.covers().isNode()
                ? ""
                : "This report covers only " + report.covers().inWords() + ", not the node.",
            of(report.time(), now).map(age -> "This report is " + age + ".").orElse(""));
    return report.aged(limits.isEmpty() ? null : limits);
  }

  /** "2 years old, from 2025-01-12 09:30:00 UTC". Nothing for a report that is current. */
  public static Optional<String> of(Instant time, Instant now) {
    return span(time, now).map(age -> age + ", from " + Times.inUtc(time));
  }

  /** "2 years old". Nothing for a report that is current. */
  public static Optional<String> span(Instant time, Instant now) {
    Duration age = Duration.between(time, now);
    if (age.abs().compareTo(FRESH) <= 0) {
      return Optional.empty();
    }
    return Optional.of(age.isNegative() ? "dated in the future" : inWords(age) + " old");
  }

  private static String inWords(Duration age) {
    if (age.toDays() >= 2) {
      return age.toDays() >= 2 * 365 ? age.toDays() / 365 + " years" : age.toDays() + " days";
    }
    return age.toHours() >= 2 ? age.toHours() + " hours" : age.toMinutes() + " minutes";
  }
}
