package gpuaudit.command.options;

import gpuaudit.text.Words;

/** The formats of the commands that answer a question and make no report. */
public enum ViewFormat {
  TEXT,
  JSON;

  @Override
  public String toString() {
    return Words.kebab(this);
  }
}
