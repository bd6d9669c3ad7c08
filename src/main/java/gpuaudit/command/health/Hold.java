package gpuaudit.command.health;

/**
 * Why a node is kept out of service.
 *
 * @param reason fixed words and numbers, so that no job's text can reach a scheduler or a shell
 * @param told the log already says that proof is awaited
 */
record Hold(String reason, boolean told) {
  static final String MARK = "gpu-audit:";

  static Hold parse(String text) {
    String reason =
        text.lines()
            .filter(line -> line.startsWith("reason="))
            .map(line -> line.substring("reason=".length()))
            .filter(Hold::isOurs)
            .findFirst()
            .orElse(MARK + " drained");
    return new Hold(reason, text.lines().anyMatch("told=true"::equals));
  }

  /** A person who adds a word to our reason has made it theirs. */
  static boolean isOurs(String reason) {
    return reason.matches(MARK + "( [a-z-]+=\\d+)+");
  }

  /** The same, or as NHC passes it on. */
  static boolean cameFromUs(String reason) {
    return isOurs(reason.replaceFirst("^NHC: .*?(?=" + MARK + ")", ""));
  }

  String text() {
    return "reason=%s\ntold=%s\n".formatted(reason, told);
  }
}
