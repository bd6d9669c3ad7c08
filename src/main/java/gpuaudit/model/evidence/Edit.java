package gpuaudit.model.evidence;

import gpuaudit.text.HostRange;
import gpuaudit.text.Lists;
import gpuaudit.text.Words;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * One change to a configuration file. It holds only the new text: the rest of the line may be
 * private, and no bundle has it.
 *
 * @param line from 1; 0 for the end of the file. An addition goes after it
 * @param text a Key=Value setting, or the line to add; empty for a removal
 * @param onController the node only has a copy of this file, so it is the controller's that changes
 * @param hosts the nodes that need the change; empty for all that read the file
 * @param serves the nodes that the line is for. Where they are more than {@code hosts}, it is split
 */
public record Edit(
    Action action,
    String file,
    int line,
    String text,
    boolean onController,
    String hosts,
    String serves) {
  /** A list of edits that is longer than these is left to the patch. */
  private static final int MOST_STEPS = 12;

  private static final int MOST_EDITS = 120;

  /** What happens to the line. */
  public enum Action {
    /** It gets a setting, in the place of the one with that key. */
    SET,
    /** A new line follows it. */
    ADD,
    REMOVE;

    @Override
    public String toString() {
      return Words.kebab(this);
    }
  }

  /** The same change for other nodes. */
  public Edit forHosts(String others) {
    return new Edit(action, file, line, text, onController, others, serves);
  }

  /** Whether some of the line's nodes must keep it as it is. */
  public boolean splits() {
    return action != Action.ADD && !serves.isEmpty() && count(hosts) < count(serves);
  }

  /** The line that an addition writes. */
  public String added() {
    return hosts.isEmpty() ? text : "NodeName=" + hosts + " " + text;
  }

  /** Joins the edits that differ only in their hosts, so that a range is split only if it must. */
  public static List<Edit> merged(List<Edit> edits) {
    Map<Edit, Set<String>> ranges = new LinkedHashMap<>();
    for (Edit edit : edits) {
      ranges.computeIfAbsent(edit.forHosts(""), same -> new LinkedHashSet<>()).add(edit.hosts);
    }
    List<Edit> merged = new ArrayList<>();
    ranges.forEach((edit, all) -> merged.add(all.contains("") ? edit : edit.forHosts(union(all))));
    return merged;
  }

  private static String union(Set<String> ranges) {
    if (ranges.size() == 1) {
      return ranges.iterator().next();
    }
    List<String> hosts =
        ranges.stream().flatMap(range -> HostRange.expand(range).stream()).toList();
    return HostRange.foldForSlurm(HostRange.sorted(hosts));
  }

  /** Steps such as "set Gres=gpu:4 in slurm.conf (line 9)", with semicolons between them. */
  public static String inWords(List<Edit> edits) {
    if (edits.size() > MOST_EDITS
        || edits.stream().filter(edit -> edit.action != Action.ADD).count() > MOST_STEPS) {
      return "make the " + edits.size() + " edits that `gpu-audit lint --patch` prints";
    }
    return Lists.grouped(edits, edit -> edit.action == Action.ADD ? edit.file : edit)
        .values()
        .stream()
        .map(Edit::step)
        .collect(Collectors.joining("; "));
  }

  private static String step(List<Edit> edits) {
    Edit first = edits.get(0);
    return switch (first.action) {
      case SET -> "set " + first.text + " in " + first.place() + first.whom();
      case REMOVE -> "remove " + first.place() + first.whom();
      case ADD ->
          "add "
              + Words.list(edits.stream().map(edit -> "`" + edit.added() + "`").toList())
              + " to "
              + first.fileInWords();
    };
  }

  private String fileInWords() {
    return onController ? "the controller's " + file : file;
  }

  private String place() {
    return action == Action.REMOVE
        ? "line " + line + " of " + fileInWords()
        : fileInWords() + (line == 0 ? "" : " (line " + line + ")");
  }

  private String whom() {
    String served = ", which serves " + Words.count(count(serves), "node") + " (" + serves + ")";
    return splits()
        ? " for " + hosts + " only, by splitting that line" + served
        : count(serves) > 1 ? served : "";
  }

  private static int count(String range) {
    return HostRange.expand(range).size();
  }
}
