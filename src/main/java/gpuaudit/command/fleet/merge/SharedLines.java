package gpuaudit.command.fleet.merge;

import gpuaudit.model.evidence.Edit;
import gpuaudit.text.HostRange;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * A node can only suppose that the others on its lines of a configuration need its edits too. The
 * fleet has seen them, and so makes each fix for the nodes that do.
 */
final class SharedLines {
  /** The nodes whose jobs and settings were judged. */
  private final Set<String> seen = new HashSet<>();

  /** For each change, without its hosts: the nodes that have asked for it. */
  private final Map<List<Edit>, Set<String>> asking = new HashMap<>();

  private final Map<List<Edit>, Set<String>> supposed = new HashMap<>();
  private final Map<List<Edit>, String> settled = new HashMap<>();

  SharedLines(List<NodeSummary> nodes) {
    for (NodeSummary node : nodes) {
      if (node.facts().containsKey("scheduler")) {
        seen.add(shortName(node.name()));
      }
      for (NodeSummary.Entry cause : node.causes()) {
        List<Edit> edits = cause.edits();
        if (!edits.isEmpty()) {
          List<Edit> change = forHosts(edits, "");
          asking.computeIfAbsent(change, first -> new HashSet<>()).add(shortName(node.name()));
          Set<String> ranges = supposed.computeIfAbsent(change, first -> new HashSet<>());
          edits.forEach(edit -> ranges.add(edit.hosts()));
        }
      }
    }
  }

  NodeSummary.Entry settled(NodeSummary.Entry cause) {
    List<Edit> edits = cause.edits();
    if (edits.isEmpty()) {
      return cause;
    }
    try {
      String hosts = settled.computeIfAbsent(forHosts(edits, ""), this::hostsOf);
      return hosts.isEmpty() ? cause : cause.forHosts(hosts);
    } catch (IllegalArgumentException noRange) { // in a damaged report
      return cause;
    }
  }

  private String hostsOf(List<Edit> change) {
    Set<String> asked = asking.getOrDefault(change, Set.of());
    return HostRange.foldForSlurm(
        HostRange.sorted(
            supposed.getOrDefault(change, Set.of()).stream()
                .flatMap(range -> HostRange.expand(range).stream())
                .filter(node -> asked.contains(shortName(node)) || !seen.contains(shortName(node)))
                .toList()));
  }

  private static List<Edit> forHosts(List<Edit> edits, String hosts) {
    return edits.stream()
        .map(edit -> edit.hosts().isEmpty() ? edit : edit.forHosts(hosts))
        .toList();
  }

  private static String shortName(String name) {
    return name.replaceFirst("[.@].*", "");
  }
}
