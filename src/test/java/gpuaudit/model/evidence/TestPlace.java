package gpuaudit.model.evidence;

import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Stream;

/** One place of a {@link TestNode}. Unless told otherwise, its cgroup denies every node. */
public final class TestPlace {
  private final Map<String, List<Errno>> answers = new HashMap<>();
  private final Map<String, List<Errno>> answersAsRoot = new HashMap<>();
  private final List<String> opened = new ArrayList<>();
  private final List<String> held = new ArrayList<>();
  private List<Policy> policies = List.of(devicesList("a *:* rwm"));
  private Probe.Outcome outcome = Probe.Outcome.INSIDE;
  private String step = "batch";
  private long uid = 1000;
  private boolean cgroupKnown = true;
  private String cgroup;
  private List<String> ownDev;

  private TestPlace() {}

  /** The cgroup allows the nodes of these GPUs, and the nodes that they share. */
  public static TestPlace opens(String... labels) {
    TestPlace place = new TestPlace();
    place.opened.addAll(List.of(labels));
    return place;
  }

  /** A v1 policy. */
  public static Policy devicesList(String... lines) {
    List<DeviceRule> rules = Stream.of(lines).map(DeviceRule::parse).toList();
    return new Policy(1, "/job", List.of(new Policy.Level("/job", rules, List.of())), null);
  }

  /** A v2 policy with some of the {@link TestPrograms}, each a level below the last. */
  public static Policy programs(Program... programs) {
    List<Policy.Level> levels =
        new ArrayList<>(List.of(new Policy.Level("/", List.of(), List.of())));
    String path = "";
    for (Program program : programs) {
      path += "/job";
      Policy.Attachment attached =
          new Policy.Attachment(levels.size(), program.key(), "multi", true);
      levels.add(new Policy.Level(path, List.of(), List.of(attached)));
    }
    return new Policy(2, path.isEmpty() ? "/" : path, levels, null);
  }

  public TestPlace gets(Errno errno, String node) {
    return gets(errno, errno, errno, node);
  }

  public TestPlace gets(Errno read, Errno write, Errno readWrite, String node) {
    answers.put(node, List.of(read, write, readWrite));
    return this;
  }

  /** File modes refuse it the node, and root gets {@code asRoot} in the same cgroups. */
  public TestPlace refusedByMode(String node, Errno asRoot) {
    answersAsRoot.put(node, List.of(asRoot, asRoot, asRoot));
    return gets(Errno.EACCES, node);
  }

  public TestPlace under(Policy... all) {
    policies = List.of(all);
    return this;
  }

  public TestPlace probe(Probe.Outcome how) {
    outcome = how;
    return this;
  }

  /** A numbered step, which may be narrower than its job. */
  public TestPlace step(int number) {
    step = String.valueOf(number);
    return this;
  }

  public TestPlace asRoot() {
    uid = 0;
    return this;
  }

  public TestPlace in(String path) {
    cgroup = path;
    return this;
  }

  public TestPlace inAnUnreadableCgroup() {
    cgroupKnown = false;
    return under().probe(Probe.Outcome.SKIPPED);
  }

  /** It has a /dev of its own, with only these of the host's nodes. */
  public TestPlace withOwnDev(String... paths) {
    ownDev = List.of(paths);
    return this;
  }

  /** Its process has these nodes open. */
  public TestPlace holds(String... nodes) {
    held.addAll(List.of(nodes));
    return this;
  }

  Observation observation(Inventory inventory, JobId job, String user, Origin origin, int pid) {
    String path = cgroup != null ? cgroup : job == null ? "/user.slice" : "/job";
    Cgroups cgroups = cgroupKnown ? new Cgroups(path, null) : null;
    Credentials who = new Credentials(uid, uid, List.of());
    Place place =
        new Place(
            job,
            job == null ? "" : step,
            step.equals("batch"),
            origin,
            user,
            who,
            cgroups,
            List.of(pid));
    return new Observation(
        place,
        policies,
        probeOf(inventory),
        ownDev == null
            ? null
            : new OwnDev(
                ownDev.stream()
                    .map(own -> inventory.node(own).orElseThrow())
                    .map(
                        node ->
                            new OwnDev.Node(node.path(), node.major(), node.minor(), node.mode()))
                    .toList()));
  }

  Optional<Holder> holder(Place place) {
    return held.isEmpty()
        ? Optional.empty()
        : Optional.of(
            new Holder(
                place.pids().get(0),
                "python",
                place.user(),
                place.job(),
                place.where(),
                Instant.parse("2027-01-12T09:00:00Z"),
                uid != 0,
                place.origin(),
                held,
                null,
                null));
  }

  private Probe probeOf(Inventory inventory) {
    if (outcome == Probe.Outcome.SKIPPED || outcome == Probe.Outcome.LOST) {
      return Probe.without(outcome, outcome == Probe.Outcome.LOST ? "timed out" : "frozen");
    }
    Map<String, List<Errno>> all = new TreeMap<>();
    inventory.nodes().forEach(node -> all.put(node.path(), Collections.nCopies(3, Errno.EPERM)));
    opened.stream()
        .flatMap(label -> inventory.named(label).stream())
        .flatMap(gpu -> Stream.concat(gpu.nodes().stream(), gpu.sharedNodes().stream()))
        .forEach(node -> all.put(node, Collections.nCopies(3, Errno.OK)));
    all.putAll(answers);
    String note = outcome == Probe.Outcome.BESIDE ? "frozen" : null;
    return new Probe(outcome, note, 50, attempts(all), attempts(answersAsRoot));
  }

  private static List<Probe.Attempt> attempts(Map<String, List<Errno>> byNode) {
    List<Probe.Attempt> attempts = new ArrayList<>();
    byNode.forEach(
        (node, got) ->
            attempts.add(
                new Probe.Attempt("open", got.get(0), got.get(1), got.get(2), List.of(node))));
    return attempts;
  }
}
