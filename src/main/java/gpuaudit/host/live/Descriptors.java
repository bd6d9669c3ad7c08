package gpuaudit.host.live;

import gpuaudit.evidence.DeviceNode;
import gpuaudit.host.Deadline;
import gpuaudit.snapshot.OpenNodes;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;

/** Has the probe program search processes' descriptors for device nodes. */
final class Descriptors {
  private Descriptors() {}

  static OpenNodes find(
      Root root,
      List<DeviceNode> nodes,
      List<Integer> threads,
      Set<Integer> vital,
      Deadline deadline) {
    Wire wire = new Wire();
    Map<List<String>, List<String>> paths = new HashMap<>();
    for (DeviceNode node : nodes) {
      wire.line("device", node.major(), node.minor());
      paths
          .computeIfAbsent(
              List.of(String.valueOf(node.major()), String.valueOf(node.minor())),
              numbers -> new ArrayList<>())
          .add(node.path());
    }
    threads.forEach(thread -> wire.line("process", thread));
    return parse(paths, vital, wire.send(root, "holders", deadline));
  }

  /** {@code paths} are by major and minor. */
  static OpenNodes parse(
      Map<List<String>, List<String>> paths, Set<Integer> vital, Wire.Answer whole) {
    Wire.Answer answer =
        whole.upToFirstNot(
            line ->
                line.size() == (line.get(0).equals("holds") ? 4 : 3) && Wire.isNumber(line.get(1)));

    Map<Integer, List<String>> held = new TreeMap<>();
    String failure = answer.failure();
    for (List<String> line : answer.lines()) {
      Integer thread = Integer.valueOf(line.get(1));
      if (line.get(0).equals("holds")) {
        held.computeIfAbsent(thread, id -> new ArrayList<>())
            .addAll(paths.getOrDefault(line.subList(2, 4), List.of()));
      } else if (vital.contains(thread)) {
        failure = "/proc/" + thread + "/fd gave " + Wire.errno(line.get(2));
      }
    }
    held.replaceAll((thread, nodes) -> nodes.stream().distinct().toList());
    return new OpenNodes(held, failure);
  }
}
