package gpuaudit.scheduler.gridengine;

import gpuaudit.host.Aliases;
import gpuaudit.host.Excerpt;
import gpuaudit.text.HostNames;
import gpuaudit.text.Words;
import java.io.IOException;
import java.util.List;
import java.util.function.Predicate;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Reads from {@code qstat -j} what a task holds. The text has the job's own variables in it, so a
 * line that appears twice is not believed.
 */
final class ResourceMap {
  private static final Pattern LINE = Pattern.compile("(?m)^resource[_ ]map\\s+(\\d+):[ \t]*(.*)$");
  private static final Pattern GRANT = Pattern.compile("([^\\s,=]+)=([^\\s,=]+)=\\(([^)]*)\\)");
  private static final Pattern HOSTS = Pattern.compile("(?m)^exec_host_list\\s+(\\d+):[ \t]*(.*)$");
  private static final Pattern HOST = Pattern.compile("([^\\s,=:]+)[=:]\\d+");

  static final Excerpt EXCERPT =
      Excerpt.of((text, aliases) -> grantLines(text, aliases) + hostLines(text, aliases));

  private ResourceMap() {}

  private static String grantLines(String qstat, Aliases aliases) {
    return GRANT
        .matcher(Excerpt.matching(LINE).keep().apply(qstat, aliases))
        .replaceAll(
            grant ->
                Matcher.quoteReplacement(
                    grant.group(1)
                        + "="
                        + aliases.of(Aliases.Kind.HOST, grant.group(2))
                        + "=("
                        + grant.group(3)
                        + ")"));
  }

  private static String hostLines(String qstat, Aliases aliases) {
    return HOSTS
        .matcher(qstat)
        .results()
        .map(
            line ->
                hostsIn(line.group(2))
                    .map(host -> aliases.of(Aliases.Kind.HOST, host) + "=1")
                    .collect(
                        Collectors.joining(",", "exec_host_list " + line.group(1) + ": ", "\n")))
        .collect(Collectors.joining());
  }

  /** The ids of these maps that a task holds on the host that calls itself {@code hostName}. */
  static List<ResourceId> granted(String qstat, String task, List<String> maps, String hostName)
      throws IOException {
    List<String> lines = linesOf(LINE, qstat, task);
    if (lines.size() != 1) {
      throw new IOException(
          "qstat shows " + Words.count(lines.size(), "resource_map line") + " for it");
    }
    String line = lines.get(0).strip();
    if (!line.equalsIgnoreCase("NONE")
        && (line.isEmpty() || !GRANT.matcher(line).replaceAll("").matches("[,\\s]*"))) {
      throw new IOException("its resource_map line can't be understood");
    }
    List<MatchResult> entries =
        GRANT.matcher(line).results().filter(entry -> maps.contains(entry.group(1))).toList();
    if (entries.isEmpty()) {
      return List.of();
    }
    List<String> listed = linesOf(HOSTS, qstat, task);
    String here =
        spelling(
            hostName,
            entries.stream().map(entry -> entry.group(2)).toList(),
            listed.size() == 1 ? hostsIn(listed.get(0)).toList() : List.of());
    return entries.stream()
        .filter(entry -> entry.group(2).equalsIgnoreCase(here))
        .flatMap(
            entry ->
                Words.split(entry.group(3), ' ').stream()
                    .map(label -> new ResourceId(entry.group(1), label)))
        .toList();
  }

  /**
   * What the qmaster calls this host. A task that has only one host is here, by whatever name. That
   * no grant names us does not show that it has none here, as host_aliases may give us any name.
   */
  private static String spelling(String hostName, List<String> granting, List<String> running)
      throws IOException {
    List<String> hosts = Stream.concat(running.stream(), granting.stream()).distinct().toList();
    List<Predicate<String>> likenesses =
        List.of(
            hostName::equalsIgnoreCase,
            host ->
                HostNames.withoutDomain(host).equalsIgnoreCase(HostNames.withoutDomain(hostName)),
            running.size() == 1 ? running::contains : host -> false);
    for (Predicate<String> likeness : likenesses) {
      List<String> alike = hosts.stream().filter(likeness).toList();
      // Grants on a host that the task is not listed on may be ours, under another spelling.
      if (alike.size() == 1 && (granting.contains(alike.get(0)) || running.containsAll(granting))) {
        return alike.get(0);
      }
    }
    throw new IOException(
        "its resource_map names %s, and this node calls itself %s"
            .formatted(Words.some(granting.stream().distinct().toList(), 3), hostName));
  }

  private static List<String> linesOf(Pattern kind, String qstat, String task) {
    return kind.matcher(qstat)
        .results()
        .filter(line -> line.group(1).equals(task))
        .map(line -> line.group(2))
        .toList();
  }

  private static Stream<String> hostsIn(String list) {
    return HOST.matcher(list).results().map(host -> host.group(1));
  }
}
