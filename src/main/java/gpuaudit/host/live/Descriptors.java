package gpuaudit.host.live;

import gpuaudit.host.Deadline;
import gpuaudit.model.evidence.DeviceNode;
import gpuaudit.model.evidence.FileMode;
import gpuaudit.model.evidence.OwnDev;
import gpuaudit.model.snapshot.OpenNodes;
import gpuaudit.model.snapshot.RawPath;
import gpuaudit.text.Errors;
import gpuaudit.text.Words;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.Future;
import java.util.stream.Collectors;

/** Has the probe program search processes' descriptors, and their own /dev, for device nodes. */
final class Descriptors {
  /** The time, past the deadline, in which a late program is ended and its lines are read. */
  private static final Duration WIND_DOWN = Duration.ofMillis(200);

  private Descriptors() {}

  static OpenNodes find(
      Root root,
      List<DeviceNode> nodes,
      List<Integer> threads,
      Set<Integer> vital,
      Deadline deadline) {
    Map<List<String>, List<String>> paths =
        nodes.stream()
            .filter(OpenNodes::isSought)
            .collect(
                Collectors.groupingBy(
                    node -> List.of(String.valueOf(node.major()), String.valueOf(node.minor())),
                    Collectors.mapping(DeviceNode::path, Collectors.toList())));
    int shares = ProcessList.readersFor(threads.size());
    List<Future<Wire.Response>> others = new ArrayList<>();
    for (int i = 1; i < shares; i++) {
      Wire request = request(nodes, Wire.share(threads, i, shares), vital);
      others.add(deadline.start(() -> request.send(root, "holders", deadline)));
    }
    Wire.Response answer =
        request(nodes, Wire.share(threads, 0, shares), vital).send(root, "holders", deadline);
    for (Future<Wire.Response> other : others) {
      try {
        answer = answer.and(deadline.plus(WIND_DOWN).await("the search", other));
      } catch (IOException e) {
        answer = answer.and(new Wire.Response(List.of(), Errors.reason(e)));
      }
    }
    return parse(paths, nodes.stream().map(DeviceNode::path).toList(), vital, answer);
  }

  private static Wire request(List<DeviceNode> nodes, List<Integer> threads, Set<Integer> vital) {
    Wire wire = new Wire();
    for (DeviceNode node : nodes) {
      if (OpenNodes.isSought(node)) {
        int most = OpenNodes.hasFdinfo(node.path()) ? OpenNodes.MOST_DESCRIPTORS : 1;
        wire.line("device", node.major(), node.minor(), most);
      }
    }
    for (Integer thread : threads) {
      wire.line("process", thread);
    }
    for (DeviceNode node : nodes) {
      // A driver that runs in a container has its nodes in another /dev.
      String name = node.path().substring(node.path().lastIndexOf("/dev/") + "/dev".length());
      wire.line("name", RawPath.encode(name));
    }
    for (Integer thread : threads) {
      if (vital.contains(thread)) {
        wire.line("inside", thread);
      }
    }
    return wire;
  }

  /** {@code paths} are by major and minor, and {@code names} in the order of the request. */
  static OpenNodes parse(
      Map<List<String>, List<String>> paths,
      List<String> names,
      Set<Integer> vital,
      Wire.Response whole) {
    Wire.Response answer = whole.upToFirstNot(line -> isWellFormed(line, names.size()));
    Map<String, List<OwnDev.Node>> listed = new HashMap<>();
    Map<String, List<Integer>> sharing = new TreeMap<>();
    List<Integer> gone = new ArrayList<>();

    Map<Integer, List<String>> held = new TreeMap<>();
    Map<Integer, Map<String, List<Integer>>> descriptors = new TreeMap<>();
    String failure = answer.failure();
    for (List<String> line : answer.lines()) {
      Integer thread = Integer.valueOf(line.get(1));
      switch (line.get(0)) {
        case "holds" -> {
          for (String node : paths.getOrDefault(line.subList(2, 4), List.of())) {
            held.computeIfAbsent(thread, id -> new ArrayList<>()).add(node);
            if (OpenNodes.hasFdinfo(node)) {
              descriptors
                  .computeIfAbsent(thread, id -> new TreeMap<>())
                  .computeIfAbsent(node, path -> new ArrayList<>())
                  .add(Integer.valueOf(line.get(4)));
            }
          }
        }
        case "has" ->
            listed.computeIfAbsent(line.get(1), id -> new ArrayList<>()).add(node(line, names));
        case "dev" -> sharing.computeIfAbsent(line.get(2), id -> new ArrayList<>()).add(thread);
        case "gone" -> gone.add(thread);
        default ->
            failure =
                vital.contains(thread)
                    ? "/proc/" + thread + "/fd gave " + Wire.errno(line.get(2))
                    : failure;
      }
    }
    held.replaceAll((thread, nodes) -> nodes.stream().distinct().toList());
    List<OpenNodes.Dev> devs = new ArrayList<>();
    sharing.forEach(
        (first, threads) ->
            devs.add(
                new OpenNodes.Dev(new OwnDev(listed.getOrDefault(first, List.of())), threads)));
    return new OpenNodes(
        held,
        failure,
        devs.isEmpty() ? null : devs,
        devs.isEmpty() ? null : gone,
        descriptors.isEmpty() ? null : descriptors);
  }

  private static boolean isWellFormed(List<String> line, int names) {
    int size =
        switch (line.get(0)) {
          case "holds" -> 5;
          case "has" -> 8;
          case "gone" -> 2;
          default -> 3;
        };
    return line.size() == size
        && Wire.isNumber(line.get(1))
        && (size != 5 || Wire.isNumber(line.get(4)))
        && (size < 8
            || (line.stream().skip(2).allMatch(Words::isNumber)
                && Long.parseLong(line.get(2)) < names));
  }

  private static OwnDev.Node node(List<String> line, List<String> names) {
    long[] numbers = line.stream().skip(2).mapToLong(Long::parseLong).toArray();
    return new OwnDev.Node(
        names.get((int) numbers[0]),
        (int) numbers[1],
        (int) numbers[2],
        new FileMode((int) numbers[3], numbers[4], numbers[5]));
  }
}
