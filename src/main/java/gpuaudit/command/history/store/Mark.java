package gpuaudit.command.history.store;

import gpuaudit.text.Words;
import java.util.List;
import java.util.Locale;

/**
 * The line that ends a record. Lines that no mark follows were cut short, and don't count.
 *
 * @param time in seconds since the epoch
 */
public record Mark(long time, Kind kind, Trigger trigger) {
  static final char SIGN = '@';

  /** The year 9999, up to which times sort as text. */
  static final long LATEST = 253_402_300_799L;

  /** For an audit to end, and for the scheduler to answer. */
  private static final long SLACK = 60;

  /** What the record is of. */
  public enum Kind {
    WHOLE,
    /** An audit that failed before it came to the jobs, or whose record was lost. */
    BLIND,
    /** No audit, only events. */
    NOTE,
    /** The last moment of a {@code watch}. */
    STOP
  }

  public boolean isAudit() {
    return kind == Kind.WHOLE || kind == Kind.BLIND;
  }

  /** Whether a {@code watch} that was running at this mark would have made another by then. */
  public boolean isOverdueAt(long later) {
    return later - time > trigger.interval() + SLACK;
  }

  String line() {
    return SIGN
        + String.join(
            "\t",
            String.valueOf(time),
            Words.kebab(kind),
            String.valueOf(trigger.interval()),
            trigger.resumed() ? "start" : "-")
        + (trigger.opens() ? "\topens" : "");
  }

  /** Throws an IllegalArgumentException if the line is damaged. */
  static Mark parse(String line) {
    List<String> fields = Words.split(line.substring(1), '\t');
    if (fields.size() != 4 && fields.size() != 5) {
      throw new IllegalArgumentException("a mark has 4 or 5 fields");
    }
    return new Mark(
        time(fields.get(0)),
        Kind.valueOf(fields.get(1).toUpperCase(Locale.ROOT)),
        new Trigger(
            Integer.parseInt(fields.get(2)), fields.get(3).equals("start"), fields.size() == 5));
  }

  static long time(String field) {
    long time = Long.parseLong(field);
    if (time < 0 || time > LATEST) {
      throw new IllegalArgumentException("a time is out of range");
    }
    return time;
  }
}
