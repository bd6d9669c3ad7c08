package gpuaudit.scheduler.slurm.conf;

import java.nio.file.Path;

/**
 * Something in Slurm's files that could not be understood.
 *
 * @param line 0 if it is about the whole file
 * @param text names the place too, and has no full stop
 * @param missingInclude the line includes a file that is not there
 */
public record ConfError(String file, int line, String text, boolean missingInclude) {
  /** Carries one out of a parser. */
  static final class Thrown extends IllegalArgumentException {
    final transient ConfError error;

    Thrown(ConfError error) {
      super(error.text);
      this.error = error;
    }
  }

  public static ConfError in(Path file, String text) {
    return new ConfError(file.toString(), 0, text, false);
  }

  /** {@code what} follows the name of the place. */
  public static ConfError at(ConfSetting place, String what) {
    return new ConfError(place.file(), place.line(), place.where() + what, false);
  }

  @Override
  public String toString() {
    return text;
  }
}
