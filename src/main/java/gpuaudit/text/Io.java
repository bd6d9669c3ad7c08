package gpuaudit.text;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Optional;
import java.util.function.Consumer;

/** Work that can fail as reading and writing do. */
public final class Io {
  /** Such work with a result. */
  public interface Call<T> {
    T run() throws IOException;
  }

  /** Such work without one. */
  public interface Step {
    void run() throws IOException;
  }

  private Io() {}

  /**
   * For a step whose failure must not stop the next. {@code log} hears {@code otherwise}, and why.
   */
  public static boolean attempt(Consumer<String> log, String otherwise, Step step) {
    try {
      step.run();
      return true;
    } catch (IOException e) {
      log.accept(otherwise + ": " + Errors.reason(e));
      return false;
    }
  }

  /** Nothing on any failure, for a caller that has a way on without the answer. */
  public static <T> Optional<T> ifPossible(Call<Optional<T>> call) {
    try {
      return call.run();
    } catch (IOException e) {
      return Optional.empty();
    }
  }

  public static UncheckedIOException unchecked(IOException e) {
    return new UncheckedIOException(Errors.reason(e), e);
  }
}
