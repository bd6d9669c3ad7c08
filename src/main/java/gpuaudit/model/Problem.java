package gpuaudit.model;

import org.jspecify.annotations.Nullable;

/** Something that a collector could not establish. It becomes an {@code unverified} finding. */
public record Problem(String cause, @Nullable String job, String message, String fix) {
  public static Problem onNode(String cause, String message, String fix) {
    return new Problem(cause, null, message, fix);
  }
}
