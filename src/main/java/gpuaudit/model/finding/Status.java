package gpuaudit.model.finding;

import java.util.Collection;
import java.util.function.Function;

/** The result of an audit, declared from best to worst. */
public enum Status {
  OK(0),
  UNKNOWN(3),
  WARNING(1),
  CRITICAL(2);

  private final int exitCode;

  Status(int exitCode) {
    this.exitCode = exitCode;
  }

  public int exitCode() {
    return exitCode;
  }

  public Status worse(Status other) {
    return compareTo(other) >= 0 ? this : other;
  }

  /** OK if there is none. */
  public static <T> Status worst(Collection<T> items, Function<T, Status> status) {
    return items.stream().map(status).reduce(OK, Status::worse);
  }
}
