package gpuaudit.cli;

import gpuaudit.text.Words;

/** The formats of the commands that answer a question and make no report. */
enum ViewFormat {
  TEXT,
  JSON;

  @Override
  public String toString() {
    return Words.kebab(this);
  }
}
