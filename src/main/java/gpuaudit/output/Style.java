package gpuaudit.output;

import gpuaudit.model.finding.Status;

/** Terminal colours, which only ever repeat what the words and symbols say. */
public enum Style {
  PLAIN,
  COLOUR;

  public String paint(Status status, String text) {
    return switch (status) {
      case OK -> code("32", text);
      case WARNING -> code("1;33", text);
      case CRITICAL -> code("1;31", text);
      case UNKNOWN -> code("1;35", text);
    };
  }

  public String bold(String text) {
    return code("1", text);
  }

  private String code(String code, String text) {
    return this == PLAIN ? text : "\033[" + code + "m" + text + "\033[0m";
  }
}
