package gpuaudit.audit.config;

import java.io.IOException;

/** A mistake in config.yaml. */
public final class ConfigError extends IOException {
  private static final long serialVersionUID = 1;

  private final int line;
  private final String problem;

  /** {@code line} is 0 if the parser gives none. */
  ConfigError(String file, int line, String problem) {
    super(file + (line == 0 ? "" : ":" + line) + ": " + problem);
    this.line = line;
    this.problem = problem;
  }

  public int line() {
    return line;
  }

  public String problem() {
    return problem;
  }
}
