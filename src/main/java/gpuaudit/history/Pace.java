package gpuaudit.history;

/**
 * How an audit came about, from which a reader tells when nobody was looking.
 *
 * @param interval that of {@code watch}, in seconds; 0 for a single run
 * @param resumed it is the first audit of a {@code watch}
 */
public record Pace(int interval, boolean resumed) {
  public static final Pace SINGLE = new Pace(0, false);
}
