package gpuaudit.scheduler.slurm.conf;

import gpuaudit.text.HostRange;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/**
 * Which nodes each line of Slurm's configuration serves. Building it reads each line once. Pure.
 */
public final class ClusterLines {
  /** Nodes that share their line of slurm.conf and all their lines of gres.conf. */
  public record Siblings(
      List<String> names, List<ConfSetting> line, List<List<ConfSetting>> gresLines) {}

  private final NodeConfig files;
  private final ConfFile globals;
  private final Map<String, Siblings> byNode = new LinkedHashMap<>();
  private final List<Siblings> groups = new ArrayList<>();
  private @Nullable String withGpus;

  /** Only the files of {@code files} count, not its node. */
  public ClusterLines(NodeConfig files) {
    this.files = files;
    globals = files.slurm().with(files.slurm().global("grestypes").map(List::of).stream().toList());
    List<List<ConfSetting>> gresLines = files.gres().lines();
    // The numbers of the lines for each range, where "" stands for every node.
    Map<String, List<Integer>> byRange = new LinkedHashMap<>();
    for (int i = 0; i < gresLines.size(); i++) {
      byRange
          .computeIfAbsent(
              NodeConfig.value(gresLines.get(i), "nodename"), range -> new ArrayList<>())
          .add(i);
    }
    Map<String, List<String>> rangesOf = new HashMap<>();
    for (String range : byRange.keySet()) {
      for (String node : NodeConfig.expand(range)) {
        rangesOf.computeIfAbsent(node, first -> new ArrayList<>(List.of(""))).add(range);
      }
    }
    for (List<ConfSetting> line : files.slurm().about("nodename")) {
      Map<List<String>, Siblings> parts = new HashMap<>();
      for (String node : NodeConfig.expand(line.get(0).value())) {
        if (byNode.size() < HostRange.LIMIT && !byNode.containsKey(node)) {
          Siblings siblings =
              parts.computeIfAbsent(
                  rangesOf.getOrDefault(node, List.of("")), ranges -> group(line, ranges, byRange));
          siblings.names().add(node);
          byNode.put(node, siblings);
        }
      }
    }
  }

  private Siblings group(
      List<ConfSetting> line, List<String> ranges, Map<String, List<Integer>> byRange) {
    Set<Integer> numbers = new TreeSet<>();
    ranges.forEach(range -> numbers.addAll(byRange.getOrDefault(range, List.of())));
    Siblings siblings =
        new Siblings(
            new ArrayList<>(), line, numbers.stream().map(files.gres().lines()::get).toList());
    groups.add(siblings);
    return siblings;
  }

  public List<Siblings> groups() {
    return groups;
  }

  /** In the order of slurm.conf. */
  public Set<String> nodes() {
    return byNode.keySet();
  }

  /** The node and its siblings. A dynamic node has none. */
  public List<String> siblingsOf(String node) {
    Siblings siblings = byNode.get(node);
    return siblings == null ? List.of(node) : siblings.names();
  }

  /** All that decides these nodes' GPU list, without the other nodes' lines to search through. */
  public NodeConfig gresOf(Siblings siblings) {
    String name = siblings.names().get(0);
    List<List<ConfSetting>> lines = siblings.gresLines();
    return new NodeConfig(name, siblings.line(), globals, files.cgroup(), files.gres().with(lines));
  }

  /** The nodes that a line of gres.conf serves, as a range; {@code node} is one of them. */
  public String servedBy(List<ConfSetting> gresLine, String node) {
    String named = NodeConfig.value(gresLine, "nodename");
    if (!named.isEmpty()) {
      return named;
    }
    if (withGpus == null) {
      withGpus =
          HostRange.foldForSlurm(
              HostRange.sorted(
                  groups.stream()
                      .filter(group -> !NodeConfig.value(group.line(), "gres").isEmpty())
                      .flatMap(group -> group.names().stream())
                      .toList()));
    }
    Siblings own = byNode.get(node);
    boolean listed = own != null && !NodeConfig.value(own.line(), "gres").isEmpty();
    return listed ? withGpus : withGpus.isEmpty() ? node : withGpus + "," + node;
  }

  /** Whether the setting is on the node's own line, as opposed to a DEFAULT line before it. */
  public static boolean isOwn(ConfSetting setting, List<ConfSetting> line) {
    return setting.file().equals(line.get(0).file()) && setting.line() >= line.get(0).line();
  }

  /** Each of a host's names that slurm.conf has, with its node. A host name beats an address. */
  public Map<String, String> nodesByHost() {
    Map<String, String> byHost = new HashMap<>();
    List<List<ConfSetting>> lines = files.slurm().about("nodename");
    for (String key : List.of("nodehostname", "nodename", "nodeaddr")) {
      for (List<ConfSetting> line : lines) {
        List<String> nodes = NodeConfig.expand(line.get(0).value());
        List<String> hosts = NodeConfig.expand(NodeConfig.value(line, key));
        for (int i = 0; i < Math.min(nodes.size(), hosts.size()); i++) {
          byHost.putIfAbsent(hosts.get(i).toLowerCase(Locale.ROOT), nodes.get(i));
        }
      }
    }
    return byHost;
  }
}
