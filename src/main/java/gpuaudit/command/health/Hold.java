package gpuaudit.command.health;

import java.util.HashMap;
import java.util.Map;

/**
 * Why a node is kept out of service, and what would end that.
 *
 * @param reason fixed words and numbers, so that no job's text can reach a scheduler or a shell
 * @param needsProof a finding was a job's, and so goes with the job whether or not it was mended
 * @param settings those that the scheduler had loaded at the time; empty if they are not known
 * @param release the scheduler's at the time; empty if it is not known
 * @param told the log already says that proof is awaited
 */
record Hold(String reason, boolean needsProof, String settings, String release, boolean told) {
  static final String MARK = "gpu-audit:";

  /** An empty file, as the first release wrote, is a hold of which nothing is known. */
  static Hold parse(String text) {
    Map<String, String> values = new HashMap<>();
    text.lines()
        .map(line -> line.split("=", 2))
        .filter(pair -> pair.length == 2)
        .forEach(pair -> values.put(pair[0], pair[1]));
    String reason = values.getOrDefault("reason", "");
    return new Hold(
        isOurs(reason) ? reason : MARK + " drained",
        !"false".equals(values.get("needs-proof")),
        values.getOrDefault("settings", ""),
        values.getOrDefault("release", ""),
        "true".equals(values.get("told")));
  }

  /** A person who adds a word to our reason has made it theirs. */
  static boolean isOurs(String reason) {
    return reason.matches(MARK + "( [a-z-]+=\\d+)+");
  }

  String text() {
    return "reason=%s\nneeds-proof=%s\nsettings=%s\nrelease=%s\ntold=%s\n"
        .formatted(reason, needsProof, settings, release, told);
  }

  Hold needingProof(boolean needed) {
    return new Hold(reason, needed, settings, release, told);
  }

  /** Having told the log, and with these settings to compare with if it had none. */
  Hold waiting(String current) {
    return new Hold(reason, needsProof, settings.isEmpty() ? current : settings, release, true);
  }
}
