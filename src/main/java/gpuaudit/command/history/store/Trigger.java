package gpuaudit.command.history.store;

/**
 * Who made a record, from which a reader tells when nobody was looking.
 *
 * @param interval that of {@code watch}, in seconds; 0 for a single run
 * @param resumed it is the first audit of a {@code watch}
 * @param opens every attempt to open a GPU is being seen
 */
public record Trigger(int interval, boolean resumed, boolean opens) {
  public static final Trigger SINGLE = new Trigger(0, false, false);

  public boolean isWatch() {
    return interval > 0;
  }
}
