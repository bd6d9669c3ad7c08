package gpuaudit.command.history;

import gpuaudit.text.Words;
import java.util.List;

/**
 * The line that ends an audit's record. Changes that no such line follows were cut short, and don't
 * count.
 *
 * @param time in seconds since the epoch
 * @param sawJobs false if it failed before it came to them
 */
record Audit(long time, boolean sawJobs, Trigger pace) {
  static final char MARK = '@';

  /** The year 9999, up to which times sort as text. */
  private static final long LATEST = 253_402_300_799L;

  String line() {
    return MARK
        + String.join(
            "\t",
            String.valueOf(time),
            sawJobs ? "whole" : "blind",
            String.valueOf(pace.interval()),
            pace.resumed() ? "start" : "-");
  }

  /** Throws an IllegalArgumentException if the line is damaged. */
  static Audit parse(String line) {
    List<String> fields = Words.split(line.substring(1), '\t');
    if (fields.size() != 4) {
      throw new IllegalArgumentException("an audit has 4 fields");
    }
    long time = Long.parseLong(fields.get(0));
    if (time < 0 || time > LATEST) {
      throw new IllegalArgumentException("its time is out of range");
    }
    return new Audit(
        time,
        fields.get(1).equals("whole"),
        new Trigger(Integer.parseInt(fields.get(2)), fields.get(3).equals("start")));
  }
}
