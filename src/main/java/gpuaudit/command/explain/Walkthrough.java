package gpuaudit.command.explain;

import java.util.List;

/** An answer in words, as headed sections of lines. Leading spaces in a line are its indent. */
public record Walkthrough(String title, List<Section> sections) {
  /** One step of the answer. */
  public record Section(String heading, List<String> lines) {}
}
