package gpuaudit.command.fleet.merge;

import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.JobId;
import gpuaudit.model.finding.Finding;
import gpuaudit.text.Words;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Fixes that differ only in a job's id or a node's name are the same fix. */
final class OwnNames {
  private OwnNames() {}

  /** The names of the node and of the job that the finding's fix has; null if it has none. */
  static @Nullable List<String> in(Finding finding, String node, String host) {
    List<String> names = new ArrayList<>(List.of(node, host, shortName(node), shortName(host)));
    JobId job = finding.job();
    // Other fixes name no job, and a number in them may equal a job's id by chance.
    if (job != null && finding.cause().equals(Cause.ALLOCATION_UNKNOWN)) {
      names.add(job.local());
    }
    List<String> found =
        names.stream()
            .distinct()
            .filter(
                name ->
                    !name.isEmpty()
                        && finding.fix().contains(name)
                        && whole(name).matcher(finding.fix()).find())
            .toList();
    return found.isEmpty() ? null : found;
  }

  /** The fix with a star in place of each such name. */
  static String without(NodeSummary.Entry cause) {
    String fix = cause.fix();
    for (String name : Objects.requireNonNullElse(cause.ownNames(), List.<String>of())) {
      fix = whole(name).matcher(fix).replaceAll("*");
    }
    return fix;
  }

  private static String shortName(String name) {
    // The start of an IP address is only a number.
    String first = name.replaceFirst("\\..*", "");
    return Words.isNumber(first) ? name : first;
  }

  private static Pattern whole(String name) {
    return Pattern.compile("(?<!\\p{Alnum})" + Pattern.quote(name) + "(?!\\p{Alnum})");
  }
}
