package gpuaudit.model.evidence;

import com.fasterxml.jackson.annotation.JsonValue;
import gpuaudit.text.Words;

/** Something worth knowing that leaves the status alone. */
public record Note(Kind kind, String text) {
  /** What a note is about, for code that treats some notes apart. */
  public enum Kind {
    /** A waiver has expired, or matches nothing. */
    IDLE_WAIVER,
    /** What an acceptance test does not show. */
    NOT_TESTED,
    REMARK;

    @Override
    public String toString() {
      return Words.kebab(this);
    }
  }

  public static Note remark(String text) {
    return new Note(Kind.REMARK, text);
  }

  @JsonValue
  @Override
  public String toString() {
    return text;
  }
}
