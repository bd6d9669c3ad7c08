package gpuaudit.model.evidence;

import com.fasterxml.jackson.annotation.JsonCreator;
import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.annotation.JsonValue;
import gpuaudit.text.Words;

/** Something worth knowing that leaves the status alone. */
public record Note(Kind kind, String subject) {
  /** What a note is about, for code that treats some notes apart. */
  public enum Kind {
    /** A waiver has expired, or matches nothing. */
    IDLE_WAIVER(""),
    /** What an acceptance test does not show. */
    NOT_TESTED("Not tested: "),
    REMARK("");

    private final String lead;

    Kind(String lead) {
      this.lead = lead;
    }

    @Override
    public String toString() {
      return Words.kebab(this);
    }
  }

  public static Note remark(String text) {
    return new Note(Kind.REMARK, text);
  }

  @JsonCreator
  static Note saved(@JsonProperty("kind") Kind kind, @JsonProperty("text") String text) {
    return new Note(kind, text.startsWith(kind.lead) ? text.substring(kind.lead.length()) : text);
  }

  public String text() {
    return kind.lead + subject;
  }

  @JsonValue
  @Override
  public String toString() {
    return text();
  }
}
