package gpuaudit.scheduler.slurm.lint;

import gpuaudit.scheduler.slurm.conf.ConfFile;
import gpuaudit.scheduler.slurm.conf.ConfSetting;
import gpuaudit.scheduler.slurm.conf.NodeConfig;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * {@link NodeConfig#isAlwaysExclusive} for a whole cluster. It asks once for all the nodes that are
 * in the same partitions and node sets, and leaves the other nodes' names out of the question.
 * Pure.
 */
final class ExclusiveNodes {
  private final NodeConfig files;
  private final List<List<ConfSetting>> selectType;
  private final List<List<ConfSetting>> lines = new ArrayList<>();
  private final List<List<String>> wideNames = new ArrayList<>();
  private final Map<String, List<Integer>> naming = new HashMap<>();
  private final Map<List<Object>, Boolean> known = new HashMap<>();

  ExclusiveNodes(NodeConfig files) {
    this.files = files;
    selectType = files.slurm().global("selecttype").map(List::of).stream().toList();
    lines.addAll(files.slurm().about("nodeset"));
    Set<String> sets = lines.stream().map(set -> set.get(0).value()).collect(Collectors.toSet());
    lines.addAll(files.slurm().about("partitionname"));
    for (int i = 0; i < lines.size(); i++) {
      List<String> wide = new ArrayList<>();
      for (String name : NodeConfig.expand(NodeConfig.value(lines.get(i), "nodes"))) {
        if (sets.contains(name) || name.equalsIgnoreCase("ALL")) {
          wide.add(name);
        } else {
          naming.computeIfAbsent(name, first -> new ArrayList<>()).add(i);
        }
      }
      wideNames.add(wide);
    }
  }

  boolean has(String node, List<ConfSetting> line) {
    List<Integer> named = naming.getOrDefault(node, List.of());
    return known.computeIfAbsent(
        List.of(named, NodeConfig.value(line, "feature", "features")),
        unseen -> ask(node, line, named));
  }

  private boolean ask(String node, List<ConfSetting> line, List<Integer> named) {
    List<List<ConfSetting>> narrowed = new ArrayList<>(selectType);
    for (int i = 0; i < lines.size(); i++) {
      String nodes = String.join(",", wideNames.get(i)) + (named.contains(i) ? "," + node : "");
      if (!nodes.isEmpty() || ConfFile.last(lines.get(i), "feature").isPresent()) {
        List<ConfSetting> copy = new ArrayList<>(lines.get(i));
        copy.add(new ConfSetting("nodes", nodes, "", 0));
        narrowed.add(copy);
      }
    }
    return new NodeConfig(node, line, files.slurm().with(narrowed), files.cgroup(), files.gres())
        .isAlwaysExclusive();
  }
}
