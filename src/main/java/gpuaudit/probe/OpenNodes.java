package gpuaudit.probe;

import gpuaudit.host.Deadline;
import gpuaudit.model.DeviceNode;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * Which processes have which nodes open. The kernel checks a policy only at open(), so a descriptor
 * outlives every rule.
 *
 * @param byThread node paths, by the thread id that was asked about
 * @param failure why the answer is not whole, if it isn't
 */
public record OpenNodes(Map<Integer, List<String>> byThread, @Nullable String failure) {
  /** It is a failure only if the descriptors of one of {@code vital} can't be listed. */
  public static OpenNodes find(
      List<DeviceNode> nodes, List<Integer> threads, Set<Integer> vital, Deadline deadline) {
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
    return parse(paths, vital, wire.send("holders", deadline));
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
