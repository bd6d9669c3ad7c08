package gpuaudit.model.finding;

import com.fasterxml.jackson.annotation.JsonCreator;
import com.fasterxml.jackson.annotation.JsonValue;

/**
 * One thing that was seen.
 *
 * @param source such as "policy" or "probe"; empty for a line that names none
 */
public record EvidenceLine(String source, String text) {
  /** The source of the line with which the evidence of each place starts. */
  public static final String PLACE = "place";

  @JsonCreator(mode = JsonCreator.Mode.DELEGATING)
  static EvidenceLine parse(String saved) {
    int end = saved.indexOf(": ");
    return end < 1
        ? new EvidenceLine("", saved)
        : new EvidenceLine(saved.substring(0, end), saved.substring(end + 2));
  }

  @JsonValue
  @Override
  public String toString() {
    return source.isEmpty() ? text : source + ": " + text;
  }
}
