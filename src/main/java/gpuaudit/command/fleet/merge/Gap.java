package gpuaudit.command.fleet.merge;

import gpuaudit.text.Words;

/** Why a node's result says little about what its next job could open. */
public enum Gap {
  IDLE("No job was there to verify."),
  UNPROVEN(
      "The audit could not establish everything, or no job of the running node daemon was seen to"
          + " be denied a GPU."),
  STALE("The report is not current.");

  private final String meaning;

  Gap(String meaning) {
    this.meaning = meaning;
  }

  public String meaning() {
    return meaning;
  }

  @Override
  public String toString() {
    return Words.kebab(this);
  }
}
