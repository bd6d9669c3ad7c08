package gpuaudit.command.lint;

import gpuaudit.scheduler.slurm.lint.ConfPatch;
import java.util.List;

/** Writes known changes to one file in the format that patch and git apply read. Pure. */
final class UnifiedDiff {
  private static final int CONTEXT = 3;

  private UnifiedDiff() {}

  /** Each line has its own end, if it has any. {@code exists} is false for a file to create. */
  static String of(
      String name, boolean exists, List<String> old, List<ConfPatch.Change> untrimmed) {
    List<ConfPatch.Change> changes =
        untrimmed.stream()
            .map(change -> trimmed(change, old))
            .filter(change -> change.from() < change.to() || !change.lines().isEmpty())
            .toList();
    if (changes.isEmpty()) {
      return "";
    }
    // Without the tab, patch takes a space for the end of the name.
    String end = name.contains(" ") ? "\t\n" : "\n";
    StringBuilder diff =
        new StringBuilder(
            "--- " + (exists ? "a/" + name + end : "/dev/null\n") + "+++ b/" + name + end);
    int growth = 0;
    for (int first = 0, next; first < changes.size(); first = next) {
      next = first + 1;
      while (next < changes.size()
          && changes.get(next).from() - changes.get(next - 1).to() <= 2 * CONTEXT) {
        next++;
      }
      growth += hunk(diff, old, changes.subList(first, next), growth);
    }
    return diff.toString();
  }

  private static ConfPatch.Change trimmed(ConfPatch.Change change, List<String> old) {
    int from = change.from();
    int to = change.to();
    List<String> lines = change.lines();
    int start = 0;
    int end = lines.size();
    for (; from < to && start < end && old.get(from).equals(lines.get(start)); from++) {
      start++;
    }
    for (; from < to && start < end && old.get(to - 1).equals(lines.get(end - 1)); to--) {
      end--;
    }
    return new ConfPatch.Change(from, to, lines.subList(start, end));
  }

  /** Returns the number of lines that the file gains. */
  private static int hunk(
      StringBuilder diff, List<String> old, List<ConfPatch.Change> changes, int growthBefore) {
    int from = Math.max(0, changes.get(0).from() - CONTEXT);
    int to = Math.min(old.size(), changes.get(changes.size() - 1).to() + CONTEXT);
    int growth =
        changes.stream()
            .mapToInt(change -> change.lines().size() - (change.to() - change.from()))
            .sum();
    diff.append(
        "@@ -"
            + range(from, to - from)
            + " +"
            + range(from + growthBefore, to - from + growth)
            + " @@\n");
    int at = from;
    for (ConfPatch.Change change : changes) {
      append(diff, ' ', old.subList(at, change.from()));
      append(diff, '-', old.subList(change.from(), change.to()));
      append(diff, '+', change.lines());
      at = change.to();
    }
    append(diff, ' ', old.subList(at, to));
    return growth;
  }

  private static String range(int from, int count) {
    return (count == 0 ? from : from + 1) + "," + count;
  }

  private static void append(StringBuilder diff, char mark, List<String> lines) {
    for (String line : lines) {
      diff.append(mark)
          .append(line)
          .append(line.endsWith("\n") ? "" : "\n\\ No newline at end of file\n");
    }
  }
}
