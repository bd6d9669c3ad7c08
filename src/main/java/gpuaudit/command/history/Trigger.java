package gpuaudit.command.history;

/**
 * How an audit came about, from which a reader tells when nobody was looking.
 *
 * @param interval that of {@code watch}, in seconds; 0 for a single run
 * @param resumed it is the first audit of a {@code watch}
 */
public record Trigger(int interval, boolean resumed) {
  public static final Trigger SINGLE = new Trigger(0, false);
}
