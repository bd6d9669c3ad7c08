package gpuaudit.host.live;

import gpuaudit.host.Deadline;
import gpuaudit.host.ProbeRequest;
import gpuaudit.model.evidence.Credentials;
import gpuaudit.model.evidence.DeviceNode;
import gpuaudit.model.evidence.FileMode;
import gpuaudit.model.evidence.Probe;
import gpuaudit.model.snapshot.RawPath;
import gpuaudit.text.Words;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.Future;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Has the probe program try device nodes from inside cgroups. */
final class Prober {
  /**
   * The time, past the probe program's budget, for its last child. One that is later is evicted.
   */
  private static final long WIND_DOWN_MILLIS = 100;

  /** With this many visits, two probe programs share them. */
  private static final int MANY = 32;

  private final Root root;
  private final ProbeRequest request;
  private final List<DeviceNode> nodes;

  Prober(Root root, ProbeRequest request) {
    this.root = root;
    this.request = request;
    nodes = request.nodes();
  }

  /** One result for each visit, in order. */
  List<Probe> probe(Deadline deadline) throws IOException {
    List<ProbeRequest.Visit> visits = request.visits();
    if (visits.size() < MANY) {
      return visits.isEmpty() ? List.of() : run(visits, deadline);
    }

    Future<List<Probe>> other = deadline.start(() -> run(Wire.share(visits, 1, 2), deadline));
    List<List<Probe>> halves =
        List.of(
            run(Wire.share(visits, 0, 2), deadline),
            deadline.plus(Duration.ofSeconds(1)).await("probing", other));
    return IntStream.range(0, visits.size()).mapToObj(i -> halves.get(i % 2).get(i / 2)).toList();
  }

  private List<Probe> run(List<ProbeRequest.Visit> visits, Deadline deadline) {
    long left = deadline.millisLeft();
    Wire wire = new Wire().line("budget", Math.max(left - WIND_DOWN_MILLIS, left / 2));
    request.outside().forEach(dir -> wire.line("outside", dir));
    boolean anyOpen = visits.stream().anyMatch(visit -> visit.mayOpen() && visit.hasRoom());
    for (DeviceNode node : nodes) {
      if (node.missing()) {
        FileMode mode = node.mode();
        wire.line("missing", node.major(), node.minor(), mode.bits(), mode.uid(), mode.gid());
      } else {
        int opening =
            !anyOpen || !node.safeToOpen() ? 0 : request.awake().contains(node.path()) ? 2 : 1;
        wire.line("node", RawPath.encode(node.path()), opening);
      }
    }
    for (ProbeRequest.Visit visit : visits) {
      Credentials who = visit.credentials();
      String groups = who.groups().stream().map(String::valueOf).collect(Collectors.joining(","));
      Stream<Object> place =
          Stream.of(
              "place", who.uid(), who.gid(), groups, bit(visit.mayOpen()), bit(visit.hasRoom()));
      wire.line(Stream.concat(place, visit.directories().stream()).toArray());
    }
    return parse(visits.size(), wire.send(root, "reach", deadline));
  }

  List<Probe> parse(int visits, Wire.Response whole) {
    Wire.Response answer = whole.upToFirstNot(this::isWellFormed);
    Probe unanswered =
        Probe.without(
            Probe.Outcome.LOST,
            Objects.requireNonNullElse(answer.failure(), "time ran out before its turn"));
    return IntStream.range(0, visits)
        .mapToObj(i -> i < answer.lines().size() ? parse(answer.lines().get(i)) : unanswered)
        .toList();
  }

  private boolean isWellFormed(List<String> line) {
    return switch (line.get(0)) {
      case "refused" -> line.size() == 3;
      case "lost" -> line.size() == 2;
      case "done" ->
          line.size() == nodes.size() + 2
              && Wire.isNumber(line.get(1))
              && areResults(line.subList(2, line.size()));
      default -> false;
    };
  }

  /** An empty one repeats the one before it. */
  private static boolean areResults(List<String> fields) {
    for (int i = 0; i < fields.size(); i++) {
      String field = fields.get(i);
      if (field.isEmpty() ? i == 0 : Words.split(field, ',').size() != 4) {
        return false;
      }
    }
    return true;
  }

  private Probe parse(List<String> line) {
    if (line.get(0).equals("refused")) {
      String step =
          switch (line.get(1)) {
            case "join" -> "it could not join the cgroup";
            case "room" -> "the job is near its memory limit, and this kernel has no faccessat2";
            case "lock" ->
                "the job is near its memory limit, and locking the probe's pages takes"
                    + " CAP_IPC_LOCK";
            default -> "it could not take the job's credentials";
          };
      return Probe.without(Probe.Outcome.SKIPPED, step + " (" + Wire.errno(line.get(2)) + ")");
    }
    if (line.get(0).equals("lost")) {
      return Probe.without(
          Probe.Outcome.LOST,
          line.contains("overdue") ? "it did not answer in time" : "it was killed");
    }
    Map<String, List<String>> byResult = new LinkedHashMap<>();
    List<String> alike = new ArrayList<>();
    for (int i = 0; i < nodes.size(); i++) {
      String field = line.get(i + 2);
      if (!field.isEmpty()) {
        alike = byResult.computeIfAbsent(field, result -> new ArrayList<>());
      }
      alike.add(nodes.get(i).path());
    }
    List<Probe.Attempt> attempts = new ArrayList<>();
    byResult.forEach(
        (result, paths) -> {
          List<String> parts = Words.split(result, ',');
          attempts.add(
              new Probe.Attempt(
                  parts.get(0),
                  Wire.errno(parts.get(1)),
                  Wire.errno(parts.get(2)),
                  Wire.errno(parts.get(3)),
                  List.copyOf(paths)));
        });
    return new Probe(
        Probe.Outcome.INSIDE, null, Long.parseLong(line.get(1)), List.copyOf(attempts), List.of());
  }

  private static int bit(boolean value) {
    return value ? 1 : 0;
  }
}
