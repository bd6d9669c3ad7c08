package gpuaudit.audit.reach;

import gpuaudit.model.evidence.Access;
import gpuaudit.model.evidence.Credentials;
import gpuaudit.model.evidence.DeviceNode;
import gpuaudit.model.evidence.Errno;
import gpuaudit.model.evidence.FileMode;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.Observation;
import gpuaudit.model.evidence.OwnDev;
import gpuaudit.model.evidence.Place;
import gpuaudit.model.evidence.Policy;
import gpuaudit.model.evidence.Probe;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * What one place can open. The probe decides; the policy stands in only for what no probe could
 * try; and with neither, the answer is unknown.
 */
public final class PlaceReach {
  /** The driver gives these, so the cgroup has already said yes. */
  static final Set<Errno> PAST_THE_CGROUP =
      Set.of(Errno.OK, Errno.ENXIO, Errno.ENODEV, Errno.EIO, Errno.EBUSY, Errno.EINVAL);

  /** How an attempt to open a node ends. */
  public enum Outcome {
    OPENS,
    DENIED_BY_CGROUP,
    DENIED_BY_MODE,
    UNKNOWN;

    Decision answer() {
      return this == OPENS ? Decision.ALLOW : this == UNKNOWN ? Decision.UNKNOWN : Decision.DENY;
    }
  }

  private final Observation seen;
  private final Policies policies;
  private final Map<String, DeviceNode> nodes;
  private final Map<String, Probe.Attempt> attempts;
  private final Map<String, Probe.Attempt> attemptsAsRoot;
  private final @Nullable List<String> withinReach;
  private final IdentityHashMap<Gpu, Decision> reached = new IdentityHashMap<>();
  private @Nullable Boolean deniesAnyGpu;

  /** {@code withinReach} is null unless the place can come by no other node than these. */
  PlaceReach(
      Observation seen,
      Policies policies,
      Map<String, DeviceNode> nodes,
      @Nullable List<String> withinReach) {
    this.withinReach = withinReach;
    this.seen = seen;
    this.policies = policies;
    this.nodes = nodes;
    this.attempts = byNode(seen.probe().attempts(), nodes.size());
    this.attemptsAsRoot = byNode(seen.probe().asRoot(), nodes.size());
  }

  private static Map<String, Probe.Attempt> byNode(List<Probe.Attempt> attempts, int nodes) {
    Map<String, Probe.Attempt> byNode = new HashMap<>(2 * nodes);
    for (Probe.Attempt attempt : attempts) {
      for (String node : attempt.nodes()) {
        byNode.put(node, attempt);
      }
    }
    return byNode;
  }

  public Observation seen() {
    return seen;
  }

  public Place place() {
    return seen.place();
  }

  public PlaceLines lines() {
    return new PlaceLines(this);
  }

  Policies policies() {
    return policies;
  }

  /** Null if the probe did not try the node. */
  Probe.@Nullable Attempt attempt(String path) {
    return attempts.get(path);
  }

  public DeviceNode node(String path) {
    return Objects.requireNonNull(nodes.get(path), path);
  }

  /** A GPU or an instance is reached when all its nodes are, or its DRM card node. */
  public Decision reaches(Gpu gpu) {
    Decision answer = reached.get(gpu);
    if (answer == null) {
      answer = reachesAll(gpu.nodes());
      for (String card : gpu.drmCards()) {
        answer = answer.or(reaches(card));
      }
      reached.put(gpu, answer);
    }
    return answer;
  }

  public Decision reachesAll(List<String> paths) {
    Decision all = Decision.ALLOW;
    for (String path : paths) {
      all = all == Decision.DENY ? all : all.and(reaches(path));
    }
    return all;
  }

  /** The driver does not look at the open mode, so any way in is reach. */
  public Decision reaches(String path) {
    if (isRefusedInside(path) || isOutOfReach(path)) {
      return Decision.DENY;
    }
    Decision any = Decision.DENY;
    for (Access way : Access.OPENS) {
      any = any.or(outcome(path, way).answer());
    }
    return any;
  }

  /** Only where it can't be made is a missing node isolation. */
  boolean isOutOfReach(String path) {
    return withinReach != null && !withinReach.contains(path) && lacks(path);
  }

  /** On a healthy node this settles nearly every question, and quickly. */
  private boolean isRefusedInside(String path) {
    Probe.Attempt attempt = attempts.get(path);
    return attempt != null
        && seen.probe().outcome() == Probe.Outcome.INSIDE
        && isRefusal(attempt.read())
        && isRefusal(attempt.write())
        && isRefusal(attempt.readWrite());
  }

  /** The modes of the host's nodes say nothing of a place that has its own /dev. */
  private boolean isRefusal(Errno result) {
    return result.equals(Errno.EPERM) || (result.equals(Errno.EACCES) && seen.ownDev() == null);
  }

  /** How it ends for a program that really uses the node. */
  public Outcome outcome(String path) {
    return outcome(path, node(path).neededAccess());
  }

  public Outcome outcome(String path, Access way) {
    Probe.Outcome probe = seen.probe().outcome();
    Errno result = result(attempts, path, way);
    if (probe == Probe.Outcome.LOST || place().cgroups() == null) {
      return Outcome.UNKNOWN;
    }
    FileMode own = ownMode(path);
    if (own != null) {
      // The cgroup goes by a node's numbers, so what it said of the host's node holds for the copy.
      Decision kernel = kernel(path, way);
      return standIn(
          kernel == Decision.UNKNOWN ? policy(path, way) : kernel, Decision.of(grants(own, way)));
    }
    if (Errno.EACCES.equals(result)) {
      return Outcome.DENIED_BY_MODE;
    }
    if (result == null || result.equals(Errno.ENOENT)) {
      return standIn(policy(path, way), modeAnswer(node(path).mode(), way));
    }
    boolean passed = PAST_THE_CGROUP.contains(result);
    if (!passed && !result.equals(Errno.EPERM)) {
      return Outcome.UNKNOWN;
    }
    if (probe == Probe.Outcome.INSIDE) {
      return passed ? Outcome.OPENS : Outcome.DENIED_BY_CGROUP;
    }
    // From beside the job the probe has answered for file modes and for v1, but not for v2.
    Decision all = Decision.ALLOW;
    for (Policy policy : seen.policies()) {
      all =
          all.and(
              policy.version() == 1
                  ? Decision.of(passed)
                  : policies.answer(policy, node(path), way));
    }
    return standIn(all, Decision.ALLOW);
  }

  /**
   * That of the node's copy in the place's own /dev, if it is not the host's. With no copy the
   * host's node answers, since a missing node is no isolation.
   */
  @Nullable FileMode ownMode(String path) {
    OwnDev dev = seen.ownDev();
    FileMode own = dev == null ? null : dev.modeOf(node(path), place().credentials()).orElse(null);
    return own == null || (own.equals(node(path).mode()) && !node(path).missing()) ? null : own;
  }

  /** Whether it has a /dev of its own, in which no node has this one's numbers. */
  public boolean lacks(String path) {
    OwnDev dev = seen.ownDev();
    return dev != null && dev.modeOf(node(path), place().credentials()).isEmpty();
  }

  /** The node of this name in its own /dev, whatever its numbers. */
  public Optional<OwnDev.Node> ownNode(String path) {
    return Optional.ofNullable(seen.ownDev()).flatMap(dev -> dev.named(path));
  }

  private static Outcome standIn(Decision policy, Decision mode) {
    if (policy == Decision.DENY || mode == Decision.DENY) {
      return policy == Decision.DENY ? Outcome.DENIED_BY_CGROUP : Outcome.DENIED_BY_MODE;
    }
    return policy.and(mode) == Decision.ALLOW ? Outcome.OPENS : Outcome.UNKNOWN;
  }

  /** The group bits are also the mask of an ACL, which only a probe would notice. */
  private Decision modeAnswer(FileMode mode, Access way) {
    Credentials who = place().credentials();
    if (grants(mode, way)) {
      return Decision.ALLOW;
    }
    return mode.opensToGroup()
            && who.uid() != mode.uid()
            && !who.inGroup(mode.gid())
            && (mode.bits() >> 3 & wanted(way)) == wanted(way)
        ? Decision.UNKNOWN
        : Decision.DENY;
  }

  private boolean grants(FileMode mode, Access way) {
    return (mode.bitsFor(place().credentials()) & wanted(way)) == wanted(way);
  }

  private static int wanted(Access way) {
    return way == Access.READ ? 4 : way == Access.WRITE ? 2 : 6;
  }

  /** What the decoded policies of all its hierarchies say together. */
  public Decision policy(String path, Access way) {
    return policy(node(path), way);
  }

  private Decision policy(DeviceNode node, Access way) {
    Decision all = Decision.ALLOW;
    for (int i = 0; i < seen.policies().size(); i++) {
      all = all.and(policies.answer(seen.policies().get(i), node, way));
    }
    return all;
  }

  /** What the probe found the cgroups alone to say, from inside them. */
  public Decision kernel(String path, Access way) {
    return kernel(attempts.get(path), path, way);
  }

  /** Whether its cgroups let it open the node in any way, whatever the file modes. */
  public Decision pastTheCgroups(String path) {
    Decision any = Decision.DENY;
    for (Access way : Access.OPENS) {
      Decision kernel = kernel(path, way);
      any = any.or(kernel == Decision.UNKNOWN ? policy(path, way) : kernel);
    }
    return any;
  }

  private Decision kernel(Probe.@Nullable Attempt attempt, String path, Access way) {
    Errno result = attempt == null ? null : attempt.result(way);
    result = Errno.EACCES.equals(result) ? result(attemptsAsRoot, path, way) : result;
    if (result == null || seen.probe().outcome() != Probe.Outcome.INSIDE) {
      return Decision.UNKNOWN;
    }
    return result.equals(Errno.EPERM)
        ? Decision.DENY
        : PAST_THE_CGROUP.contains(result) ? Decision.ALLOW : Decision.UNKNOWN;
  }

  /** Adds the nodes on which the probe and the policy disagree. It runs for every job and node. */
  public void addDisputed(List<String> paths, Set<String> disputed) {
    for (String path : paths) {
      DeviceNode node = node(path);
      Probe.Attempt attempt = attempts.get(path);
      for (int i = 0; i < Access.OPENS.size(); i++) {
        Access way = Access.OPENS.get(i);
        Decision kernel = kernel(attempt, path, way);
        if (kernel != Decision.UNKNOWN
            && policy(node, way) == Decision.of(kernel == Decision.DENY)) {
          disputed.add(path);
        }
      }
    }
  }

  /** Whether some GPU's node is closed to it only until the driver puts the node's mode back. */
  public boolean restsOnModes() {
    for (DeviceNode node : nodes.values()) {
      if (node.isPartOfAGpu() && opensOnReset(node) && reaches(node.path()) == Decision.DENY) {
        return true;
      }
    }
    return false;
  }

  /** Whether it would reach the node once the driver had put the node's mode back. */
  public boolean reachesAfterReset(String path) {
    return reaches(path) == Decision.ALLOW || opensOnReset(node(path));
  }

  private boolean opensOnReset(DeviceNode node) {
    String path = node.path();
    FileMode resetTo = node.resetTo();
    if (resetTo == null || ownMode(path) != null) {
      return false;
    }
    Probe.Attempt attempt = attempts.get(path);
    for (int i = 0; i < Access.OPENS.size(); i++) {
      Access way = Access.OPENS.get(i);
      // The cgroup's refusal settles nearly every node, and quickly.
      if ((attempt == null || !attempt.result(way).equals(Errno.EPERM))
          && grants(resetTo, way)
          && outcome(path, way) == Outcome.DENIED_BY_MODE
          && kernel(path, way).or(policy(path, way)) == Decision.ALLOW) {
        return true;
      }
    }
    return false;
  }

  /**
   * Whether its cgroups deny any node of any GPU. Each leaked GPU asks, so it is worked out once.
   */
  public boolean deniesAnyGpu() {
    if (deniesAnyGpu == null) {
      deniesAnyGpu =
          nodes.values().stream()
              .anyMatch(
                  node -> node.isPartOfAGpu() && outcome(node.path()) == Outcome.DENIED_BY_CGROUP);
    }
    return deniesAnyGpu;
  }

  /** Null if the probe did not try the node. */
  private static @Nullable Errno result(
      Map<String, Probe.Attempt> attempts, String path, Access way) {
    Probe.Attempt attempt = attempts.get(path);
    return attempt == null ? null : attempt.result(way);
  }
}
