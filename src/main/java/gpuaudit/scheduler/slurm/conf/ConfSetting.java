package gpuaudit.scheduler.slurm.conf;

import gpuaudit.model.evidence.Edit;
import java.nio.file.Path;
import java.util.function.Function;

/**
 * A key and its value, with the place where an admin would change it.
 *
 * @param key in lower case
 * @param line 0 where it is not from a file
 */
public record ConfSetting(String key, String value, String file, int line) {
  /** "/etc/slurm/cgroup.conf (line 3)". */
  public String where() {
    return line == 0 ? file : file + " (line " + line + ")";
  }

  /** The place for a line that the file does not have yet. */
  public static ConfSetting endOf(Path file) {
    return new ConfSetting("", "", file.toString(), 0);
  }

  /** A change to this setting's line. */
  public Edit edit(Edit.Action action, String text, String hosts, String serves) {
    return new Edit(action, file, line, text, false, hosts, serves);
  }

  /** Its value as the parser reads it. A refusal gains the setting's place. */
  <T> T parsed(Function<String, T> parser) {
    try {
      return parser.apply(value);
    } catch (IllegalArgumentException e) {
      throw new ConfError.Thrown(ConfError.at(this, ": " + e.getMessage()));
    }
  }
}
