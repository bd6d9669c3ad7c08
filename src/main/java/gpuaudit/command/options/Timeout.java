package gpuaudit.command.options;

import gpuaudit.host.Deadline;
import java.time.Duration;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.Option;
import picocli.CommandLine.TypeConversionException;

/** {@code --timeout}, which bounds the whole run. */
public final class Timeout {
  /** The JVM's start is behind us, and the report must still be written. */
  private static final Duration RESERVE = Duration.ofMillis(600);

  @Option(
      names = {"-t", "--timeout"},
      paramLabel = "SECONDS",
      converter = Converter.class,
      description = "End within this time (default ${DEFAULT-VALUE}).")
  private Span limit;

  public Timeout(int seconds) {
    limit = new Span(Duration.ofSeconds(seconds));
  }

  public Deadline deadline() {
    Duration whole = limit.duration();
    // Duration's own division would load BigDecimal, which is slow to start.
    return Deadline.in(whole.minusMillis(Math.min(RESERVE.toMillis(), whole.toMillis() * 2 / 5)));
  }

  /** A length of time that help shows in seconds. */
  public record Span(Duration duration) {
    @Override
    public String toString() {
      return String.valueOf(duration.toSeconds());
    }
  }

  /** Reads "90", "1.5", "15m", "2h" or "1d". */
  public static final class Converter implements ITypeConverter<Span> {
    private static final Map<String, Integer> SECONDS =
        Map.of("", 1, "s", 1, "m", 60, "min", 60, "h", 3600, "d", 86400);

    @Override
    public Span convert(String text) {
      Matcher time =
          Pattern.compile("(\\d{1,5}(?:\\.\\d{1,3})?)(s|m|min|h|d|)")
              .matcher(text.toLowerCase(Locale.ROOT));
      if (!time.matches() || Double.parseDouble(time.group(1)) == 0) {
        throw new TypeConversionException(
            "'" + text + "' is not a time such as 30, 90s, 15m or 2h");
      }
      return new Span(
          Duration.ofMillis(
              (long)
                  (Double.parseDouble(time.group(1))
                      * 1000
                      * SECONDS.getOrDefault(time.group(2), 1))));
    }
  }
}
