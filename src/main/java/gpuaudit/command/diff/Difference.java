package gpuaudit.command.diff;

import gpuaudit.model.finding.Status;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What changed between two reports, or two fleets.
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
   * @param hosts a host range, where fleets are compared
   */
  public record Item(
      String rule,
      String cause,
      Status status,
      List<String> gpus,
      String message,
      String fix,
      boolean waiverLapsed,
      @Nullable String hosts) {}

  /** A fact about the node. A value is empty where the fact was absent. */
  public record Change(String fact, String before, String after, @Nullable String hosts) {
    public Change(String fact, String before, String after) {
      this(fact, before, after, null);
    }

    public Change on(String range) {
      return new Change(fact, before, after, range);
    }
  }
}
