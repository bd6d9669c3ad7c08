package gpuaudit.command.options;

import gpuaudit.host.Deadline;
import gpuaudit.text.Times;
import java.time.Duration;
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
    @Override
    public Span convert(String text) {
      return Times.duration(text)
          .filter(time -> !time.isZero())
          .map(Span::new)
          .orElseThrow(
              () ->
                  new TypeConversionException(
                      "'" + text + "' is not a time such as 30, 90s, 15m or 2h"));
    }
  }
}
