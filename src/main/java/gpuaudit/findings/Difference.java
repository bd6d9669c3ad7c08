package gpuaudit.findings;

import java.util.List;

/**
 * What changed between two reports.
 *
 * @param status that of what is new, alone
 * @param notChecked gone from the new report, which could not have shown it
 */
public record Difference(
    Status status,
    String summary,
    List<Difference.Item> added,
    List<Difference.Item> fixed,
    List<Difference.Item> unchanged,
    List<Difference.Item> notChecked,
    List<Difference.Change> changes,
    List<String> notes) {

  /**
   * A rule and cause, on those GPUs for which it changed in the same way.
   *
   * @param waiverLapsed it is new only in that no waiver covers it any more
   */
  public record Item(
      Rule rule,
      String cause,
      Status status,
      List<String> gpus,
      String message,
      String fix,
      boolean waiverLapsed) {}

  /** A fact about the node. A value is empty where the fact was absent. */
  public record Change(String fact, String before, String after) {}
}
