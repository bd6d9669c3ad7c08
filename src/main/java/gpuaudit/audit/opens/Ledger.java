package gpuaudit.audit.opens;

import gpuaudit.audit.reach.Decision;
import gpuaudit.host.Deadline;
import gpuaudit.host.Host;
import gpuaudit.model.evidence.Basis;
import gpuaudit.model.evidence.Classification;
import gpuaudit.model.evidence.Holder;
import gpuaudit.model.snapshot.OpenNodes;
import gpuaudit.model.snapshot.Proc;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * The attempts since the last audit. One that a known place explains needs no audit. The others
 * wait for the next, which says what they came to. One thread adds attempts, and another audits.
 */
public final class Ledger {
  /**
   * Past the first of these, processes are no longer told apart. Past the second, attempts are
   * lost.
   */
  private static final int MOST_BY_PID = 4096;

  private static final int MOST = 16_384;

  /** For how long an attempt waits for its job to finish starting. */
  private static final Duration PATIENCE = Duration.ofSeconds(10);

  /** How soon an attempt wants an audit. */
  public enum Urgency {
    NEVER,
    /** A presumed process may be starting to compute, or a known intruder goes on. */
    SOON,
    NOW
  }

  private record Key(
      Map<String, String> cgroups, long uid, int pid, String node, Decision policy) {}

  /** {@code earlier} is what the audit before made of it, if it knew the place. */
  private record Waiting(OpenAttempt attempt, Ruling.@Nullable Kind earlier) {}

  private final Host host;
  private final QuickPolicy quickPolicy;
  private final Consumer<Ruling> rulings;
  private Map<Key, Waiting> waiting = new LinkedHashMap<>();
  private Map<Key, Waiting> taken = new LinkedHashMap<>();
  private Set<List<Object>> accused = Set.of();
  private volatile @Nullable Places places;

  /** {@code rulings} hears of each attempt once. */
  public Ledger(Host host, Consumer<Ruling> rulings) {
    this.host = host;
    this.rulings = rulings;
    quickPolicy = new QuickPolicy(host);
  }

  /** Nothing if there is no room for it. */
  public Optional<Urgency> add(OpenAttempt made) {
    Places known = places;
    Optional<Ruling> ruling = ruleBy(known, made);
    OpenAttempt attempt = made;
    if (known != null
        && ruling.map(it -> it.kind() == Ruling.Kind.UNKNOWN).orElse(true)
        && known.snapshot().inventory().node(made.node()).isPresent()) {
      attempt = made.decided(quickPolicy.on(made, known.snapshot()));
      ruling = ruleBy(known, attempt);
    }
    Ruling.Kind kind = ruling.map(Ruling::kind).orElse(null);
    if (known != null && kind == Ruling.Kind.HARMLESS) {
      rulings.accept(ruling.orElseThrow());
      boolean forCompute = made.node().equals(OpenNodes.UVM) || made.node().equals(OpenNodes.KFD);
      return Optional.of(forCompute && known.isNewAndPresumed(made) ? Urgency.SOON : Urgency.NEVER);
    }
    ruling.filter(it -> !it.kind().isRecorded()).ifPresent(rulings);
    return keep(attempt, kind)
        ? Optional.of(known == null ? Urgency.SOON : urgency(ruling))
        : Optional.empty();
  }

  /** A place's reach is worked out as it is asked for, and so by one thread at a time. */
  private synchronized Optional<Ruling> ruleBy(@Nullable Places some, OpenAttempt attempt) {
    return some == null || some.snapshot().inventory().node(attempt.node()).isEmpty()
        ? Optional.empty()
        : some.rule(attempt);
  }

  private synchronized boolean keep(OpenAttempt attempt, Ruling.@Nullable Kind earlier) {
    Proc process = attempt.process();
    boolean byPid = (earlier == null || earlier.isRecorded()) && waiting.size() < MOST_BY_PID;
    Key key =
        new Key(
            process.cgroups(),
            process.realUid(),
            byPid ? process.pid() : 0,
            attempt.node(),
            attempt.policy());
    if (waiting.size() + taken.size() >= MOST && !waiting.containsKey(key)) {
      return false;
    }
    waiting.merge(key, new Waiting(attempt, earlier), Ledger::both);
    return true;
  }

  /** An attempt that was already counted must not be counted again with one that was not. */
  private static Waiting both(Waiting one, Waiting other) {
    boolean oneCounted = one.earlier() != null && !one.earlier().isRecorded();
    boolean otherCounted = other.earlier() != null && !other.earlier().isRecorded();
    if (oneCounted != otherCounted) {
      return oneCounted ? other : one;
    }
    return new Waiting(one.attempt().and(other.attempt()), other.earlier());
  }

  private synchronized Urgency urgency(Optional<Ruling> ruling) {
    return ruling
        .map(
            it ->
                switch (it.kind()) {
                  case HARMLESS, REFUSED, OWN, UNJUDGED -> Urgency.NEVER;
                  case UNKNOWN, INTRUSION ->
                      accused.contains(accusation(it)) ? Urgency.SOON : Urgency.NOW;
                })
        .orElse(Urgency.NOW);
  }

  private static List<Object> accusation(Ruling ruling) {
    return List.of(ruling.cgroup(), ruling.user(), ruling.gpus());
  }

  /** Sets aside the attempts so far, for an audit that is about to read the process list. */
  public synchronized void beforeAudit() {
    waiting.forEach((key, each) -> taken.merge(key, each, Ledger::both));
    waiting = new LinkedHashMap<>();
  }

  /** Whether an attempt waits that the history would get a line for. */
  public synchronized boolean hasUnrecorded() {
    return waiting.values().stream()
        .anyMatch(each -> each.earlier() == null || each.earlier().isRecorded());
  }

  /** Rules on the attempts that were set aside, and returns the intruders among them. */
  public List<Holder> settle(Places now, Deadline deadline) {
    Places before = places;
    List<Ruling> made = new ArrayList<>();
    List<OpenAttempt> strays = new ArrayList<>();
    for (Waiting each : takeAll()) {
      OpenAttempt attempt = each.attempt();
      Optional<Ruling> later = ruleBy(now, attempt);
      if (each.earlier() != null && !each.earlier().isRecorded()) {
        // The policy that refused it has been changed since, and nothing tells when.
        later
            .filter(
                it -> each.earlier() == Ruling.Kind.REFUSED && it.kind() == Ruling.Kind.INTRUSION)
            .ifPresent(it -> made.add(it.as(Ruling.Kind.UNKNOWN)));
      } else if (later.isEmpty()
          && now.isPassing(attempt)
          && attempt.first().plus(PATIENCE).isAfter(host.now())) {
        keep(attempt, each.earlier());
      } else {
        later
            .or(() -> ruleBy(before, attempt))
            .ifPresentOrElse(made::add, () -> strays.add(attempt));
      }
    }
    made.addAll(ruleOnStrays(strays, before, now, deadline));
    made.forEach(rulings);
    synchronized (this) {
      accused =
          made.stream()
              .filter(it -> it.kind().isRecorded())
              .map(Ledger::accusation)
              .collect(Collectors.toSet());
      places = now;
    }
    return made.stream()
        .filter(it -> it.kind() == Ruling.Kind.INTRUSION)
        .map(Ruling::asHolder)
        .toList();
  }

  private synchronized Collection<Waiting> takeAll() {
    Collection<Waiting> all = taken.values();
    taken = new LinkedHashMap<>();
    return all;
  }

  private List<Ruling> ruleOnStrays(
      List<OpenAttempt> strays, @Nullable Places before, Places now, Deadline deadline) {
    try {
      return strays.isEmpty() ? List.of() : Strays.rule(strays, before, now, host, deadline);
    } catch (IOException | UncheckedIOException e) {
      return strays.stream()
          .map(
              each ->
                  now.rule(
                      each,
                      Classification.of(Basis.UNKNOWN_JOB),
                      String.valueOf(each.process().realUid()),
                      each.policy()))
          .toList();
    }
  }
}
