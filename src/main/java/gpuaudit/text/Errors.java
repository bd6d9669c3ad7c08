package gpuaudit.text;

/** Turns exceptions into words for a message. */
public final class Errors {
  private Errors() {}

  /** The exception's message, or its type if it has none. */
  public static String reason(Exception e) {
    return e.getMessage() == null ? e.toString() : e.getMessage();
  }
}
