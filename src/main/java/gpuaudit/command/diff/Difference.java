package gpuaudit.command.diff;

import gpuaudit.audit.Changes;
import gpuaudit.model.finding.Status;
import gpuaudit.output.FindingView;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * What changed between two reports, or two fleets.
 *
 * @param status that of what is new, alone
 * @param notChecked gone from the new report, which could not have shown it
 * @param exempted gone from the new report, whose config excuses it
 */
public record Difference(
    Status status,
    String summary,
    List<Difference.Item> added,
    List<Difference.Item> fixed,
    List<Difference.Item> unchanged,
    List<Difference.Item> notChecked,
    List<Difference.Item> exempted,
    List<Difference.Change> changes,
    List<String> notes) {

  /** {@code items} gives those that changed in some ways, and {@code outcome} is a sentence. */
  static Difference of(
      Function<Set<Changes.Kind>, List<Item>> items,
      String outcome,
      List<Change> changes,
      List<String> notes) {
    List<Item> added = items.apply(EnumSet.of(Changes.Kind.NEW, Changes.Kind.WAIVER_LAPSED));
    List<Item> fixed = items.apply(EnumSet.of(Changes.Kind.CLEARED));
    List<Item> unchanged = items.apply(EnumSet.of(Changes.Kind.UNCHANGED));
    List<Item> notChecked = items.apply(EnumSet.of(Changes.Kind.NOT_CHECKED));
    List<Item> exempted = items.apply(EnumSet.of(Changes.Kind.EXEMPTED));
    String tally =
        "%d new, %d fixed, %d unchanged".formatted(added.size(), fixed.size(), unchanged.size())
            + (notChecked.isEmpty() ? "" : ", " + notChecked.size() + " not checked")
            + (exempted.isEmpty() ? "" : ", " + exempted.size() + " exempted");
    return new Difference(
        Status.worst(added, Item::status),
        tally + ". " + outcome,
        added,
        fixed,
        unchanged,
        notChecked,
        exempted,
        changes,
        notes);
  }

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
      @Nullable String hosts) {
    static Item onGpus(FindingView it, List<String> gpus, boolean waiverLapsed) {
      return new Item(
          it.rule(), it.cause(), it.status(), gpus, it.message(), it.fix(), waiverLapsed, null);
    }

    static Item onHosts(FindingView it, String lead, String hosts) {
      return new Item(
          it.rule(),
          it.cause(),
          it.status(),
          List.of(),
          lead + it.message(),
          it.fix(),
          false,
          hosts);
    }

    FindingView view() {
      return new FindingView(rule, cause, status, message, fix);
    }
  }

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
