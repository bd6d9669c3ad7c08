package gpuaudit.audit.opens;

import gpuaudit.audit.reach.Decision;
import gpuaudit.audit.reach.NodeReach;
import gpuaudit.audit.reach.PlaceReach;
import gpuaudit.audit.rules.ForeignHolder;
import gpuaudit.model.evidence.Basis;
import gpuaudit.model.evidence.Classification;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.Job;
import gpuaudit.model.evidence.Origin;
import gpuaudit.model.evidence.ProcessClass;
import gpuaudit.model.snapshot.Proc;
import gpuaudit.model.snapshot.Snapshot;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The places that one audit saw, by which an attempt is judged without another. */
public final class Places {
  private final Snapshot snapshot;
  private final NodeReach reach;
  private final Map<Address, List<Resident>> residents = new HashMap<>();
  private final Map<Integer, PlaceReach> probed = new HashMap<>();

  /** As much of a place as the kernel reports of an attempt. */
  private record Address(@Nullable String cgroup, long uid) {
    static Address of(Proc process) {
      return new Address(process.cgroups().get(""), process.realUid());
    }
  }

  /** Processes that are in the same cgroups and of the same class. */
  private record Resident(Proc first, Classification its, Set<Integer> pids) {}

  public Places(Snapshot snapshot, NodeReach reach) {
    this.snapshot = snapshot;
    this.reach = reach;
    Stream.concat(
            reach.jobs().stream().flatMap(job -> job.places().stream()),
            reach.outsideJobs().stream())
        .forEach(place -> place.place().pids().forEach(pid -> probed.put(pid, place)));
    Map<List<Object>, Resident> alike = new LinkedHashMap<>();
    for (Proc process : snapshot.processes().all()) {
      reach
          .classOf(process.pid())
          .filter(any -> !process.isProbe())
          .ifPresent(
              its ->
                  alike
                      .computeIfAbsent(
                          List.of(process.cgroups(), process.credentials(), process.realUid(), its),
                          key -> new Resident(process, its, new HashSet<>()))
                      .pids()
                      .add(process.pid()));
    }
    alike
        .values()
        .forEach(
            each ->
                residents
                    .computeIfAbsent(Address.of(each.first()), key -> new ArrayList<>())
                    .add(each));
  }

  public Snapshot snapshot() {
    return snapshot;
  }

  NodeReach reach() {
    return reach;
  }

  /**
   * Nothing if the attempt came from no place of this audit, or from a job that it did not judge.
   */
  Optional<Ruling> rule(OpenAttempt attempt) {
    List<Resident> there = residentsAt(attempt);
    List<Resident> kin =
        there.stream()
            .filter(
                each ->
                    each.pids().contains(attempt.process().pid())
                        || each.pids().contains(attempt.process().parent()))
            .toList();
    List<Resident> candidates = kin.isEmpty() ? there : kin;
    if (candidates.isEmpty() || isPassing(attempt)) {
      return Optional.empty();
    }
    List<Ruling> rulings =
        candidates.stream()
            .map(each -> rule(attempt, each, !kin.isEmpty()))
            .sorted(Comparator.comparing(Ruling::kind))
            .toList();
    // Where jobs have no v2 cgroups of their own, several places can have one address.
    Ruling worst = rulings.get(rulings.size() - 1);
    boolean disputed =
        worst.kind() == Ruling.Kind.INTRUSION && rulings.get(0).kind() != worst.kind();
    return Optional.of(disputed ? worst.as(Ruling.Kind.UNKNOWN) : worst);
  }

  /** Whether it may be of a job that was starting or ending. */
  boolean isPassing(OpenAttempt attempt) {
    return residentsAt(attempt).stream().anyMatch(each -> each.its().basis() == Basis.PASSING_JOB);
  }

  private List<Resident> residentsAt(OpenAttempt attempt) {
    Proc process = attempt.process();
    return process.cgroups().isEmpty()
        ? List.of()
        : residents.getOrDefault(Address.of(process), List.of()).stream()
            .filter(each -> !attempt.caught() || each.first().cgroups().equals(process.cgroups()))
            .filter(each -> !mayHaveBeenRunning(each, attempt))
            .toList();
  }

  /**
   * That a job has ended says nothing of an earlier attempt. And a process that the probe no longer
   * found has merely ended with its job.
   */
  private boolean mayHaveBeenRunning(Resident resident, OpenAttempt attempt) {
    return resident.its().origin() == Origin.LEFT_OVER
        && (!attempt.first().isAfter(snapshot.time())
            || !probed.containsKey(resident.first().pid()));
  }

  private Ruling rule(OpenAttempt attempt, Resident resident, boolean certain) {
    PlaceReach place = probed.get(resident.first().pid());
    Decision allowed = place == null ? Decision.UNKNOWN : place.pastTheCgroups(attempt.node());
    Ruling ruling =
        rule(
            attempt,
            resident.its(),
            snapshot.users().name(attempt.process().realUid()),
            allowed == Decision.UNKNOWN ? attempt.policy() : allowed);
    // Only what gets past the file modes is reported. So it was a copy of the node, or another
    // process.
    boolean barred = place != null && place.reaches(attempt.node()) == Decision.DENY;
    return ruling.kind() == Ruling.Kind.INTRUSION && barred && !certain
        ? ruling.as(Ruling.Kind.UNKNOWN)
        : ruling;
  }

  /** For a process of this class, whose cgroups give this answer. */
  Ruling rule(OpenAttempt attempt, Classification its, String user, Decision allowed) {
    String node = attempt.node();
    List<Gpu> behind = reach.gpusBehind(List.of(node));
    Ruling ruling =
        new Ruling(
            Ruling.Kind.HARMLESS,
            attempt,
            user,
            its.job(),
            its.origin(),
            Objects.toString(
                snapshot.mounts().deciding(attempt.process()), "a cgroup that has gone"),
            Gpu.ids(behind));
    if (its.kind() == ProcessClass.SITE || its.kind() == ProcessClass.HELPER || behind.isEmpty()) {
      return ruling;
    }
    if (allowed == Decision.DENY) {
      return ruling.as(Ruling.Kind.REFUSED);
    }
    if (its.doubt() == null && ForeignHolder.accuses(reach, ruling.asHolder())) {
      return ruling.as(allowed == Decision.ALLOW ? Ruling.Kind.INTRUSION : Ruling.Kind.UNKNOWN);
    }
    if (unitAt(node).isEmpty()) {
      return ruling; // a split card's own node, which all its instances need
    }
    if (reach.job(its.job()).filter(job -> job.job().allocation() != null).isPresent()) {
      return ruling.as(Ruling.Kind.OWN);
    }
    return ruling.as(allowed == Decision.ALLOW ? Ruling.Kind.UNJUDGED : Ruling.Kind.UNKNOWN);
  }

  private Optional<Gpu> unitAt(String node) {
    return reach.gpus().stream()
        .filter(gpu -> gpu.ownNode().equals(node) || gpu.drmCards().contains(node))
        .findFirst();
  }

  /** The job that alone was given the GPU or instance of this node. */
  Optional<Job> soleOwner(String node) {
    return unitAt(node)
        .flatMap(
            gpu ->
                reach.ownersOf(List.of(gpu), null).stream()
                    .filter(
                        job ->
                            job.allocation() != null
                                && job.allocation().doubt() == null
                                && !job.allocation().shared().contains(gpu.id()))
                    .findFirst());
  }

  /** Whether it is a new process in a place that is only presumed to be the site's. */
  boolean isNewAndPresumed(OpenAttempt attempt) {
    return residentsAt(attempt).stream()
        .anyMatch(
            each ->
                each.its().basis().presumed() && !each.pids().contains(attempt.process().pid()));
  }
}
