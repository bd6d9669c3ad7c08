package gpuaudit.node.probe;

import gpuaudit.host.Budget;
import gpuaudit.host.Deadline;
import gpuaudit.host.Host;
import gpuaudit.host.ProbeRequest;
import gpuaudit.model.evidence.Cgroups;
import gpuaudit.model.evidence.Credentials;
import gpuaudit.model.evidence.DeviceNode;
import gpuaudit.model.evidence.Errno;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.Observation;
import gpuaudit.model.evidence.Place;
import gpuaudit.model.evidence.Policy;
import gpuaudit.model.evidence.Probe;
import gpuaudit.model.evidence.ProbeMode;
import gpuaudit.model.evidence.Program;
import gpuaudit.model.snapshot.CgroupMounts;
import gpuaudit.model.snapshot.OpenNodes;
import gpuaudit.model.snapshot.Probed;
import gpuaudit.model.snapshot.RawPath;
import gpuaudit.model.snapshot.Snapshot;
import gpuaudit.model.snapshot.Threads;
import gpuaudit.node.bpf.ProgramAnswers;
import gpuaudit.node.cgroup.Hazards;
import gpuaudit.node.cgroup.PolicyReader;
import gpuaudit.text.Errors;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Future;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reads the policy over each place, and probes it in the safest way that still gives an answer. */
public final class PlaceProber {
  /** A probe process that is older than this has been left behind. */
  private static final Duration STUCK = Duration.ofSeconds(5);

  private static final String READING = "reading the device policies";

  private final Host host;
  private final Snapshot snapshot;
  private final CgroupMounts mounts;
  private final ProbeMode mode;
  private final Hazards.Reader hazardReader;
  private final Set<String> entered = new LinkedHashSet<>();

  private final Map<String, ProgramAnswers> answered = new ConcurrentHashMap<>();

  /** The nodes that the use of some GPU takes. */
  private final Set<String> needed = new HashSet<>();

  /** How one place will be probed. With no visit, {@code note} says why not. */
  private record Approach(ProbeRequest.@Nullable Visit visit, @Nullable String note) {}

  /** The policies over each place, and the reader that has their programs. */
  private record PlacePolicies(PolicyReader reader, List<List<Policy>> byPlace) {}

  public PlaceProber(Host host, Snapshot snapshot, ProbeMode wanted) {
    this.host = host;
    this.snapshot = snapshot;
    mounts = snapshot.mounts();
    hazardReader = new Hazards.Reader(host);
    for (Gpu gpu : snapshot.inventory().gpus()) {
      needed.addAll(gpu.nodes());
      needed.addAll(gpu.sharedNodes());
    }
    // An open() that hangs can't be killed, and each scan would leave one more behind.
    Instant longAgo = snapshot.time().minus(STUCK);
    boolean stuck =
        wanted == ProbeMode.OPEN
            && snapshot.processes().roots().stream()
                .anyMatch(
                    process ->
                        process.isProbe()
                            && snapshot.processes().started(process).isBefore(longAgo));
    // One sick GPU can hold a lock that an open() of any other needs.
    boolean sick = snapshot.inventory().unavailable().stream().anyMatch(gpu -> !gpu.deliberate());
    mode = stuck || (sick && wanted == ProbeMode.OPEN) ? ProbeMode.ACCESS : wanted;
  }

  /** The cgroup directories that a probe has been in, also after a failure. */
  public Set<String> entered() {
    return entered;
  }

  /** The device programs that there was time to run, by key. */
  public Map<String, ProgramAnswers> answered() {
    return Map.copyOf(answered);
  }

  /**
   * Probes the places, and searches every process for open GPUs.
   *
   * @param withRules also turns the device programs into rules, which no verdict needs
   */
  public Probed probe(List<Place> places, Threads threads, boolean withRules, Deadline deadline)
      throws IOException {
    Future<OpenNodes> search =
        deadline.start(
            () -> HolderSearch.find(host, snapshot, threads, Budget.WITH_MARGIN.of(deadline)));
    Future<PlacePolicies> policies = deadline.start(() -> readPolicies(places, deadline));
    Future<List<Program>> programs =
        deadline.start(
            () -> {
              PolicyReader reader = deadline.await(READING, policies).reader();
              runAhead(reader.programs(), Budget.RUNNING.of(deadline));
              return withRules
                  ? reader.programsWithRules(Budget.DECODING.of(deadline))
                  : reader.programs();
            });

    List<Observation> observations =
        observe(places, policies, search, deadline).stream().filter(this::isStillThere).toList();
    OpenNodes open;
    try {
      open = deadline.await("the search", search);
    } catch (IOException e) {
      open = new OpenNodes(Map.of(), Errors.reason(e));
    }
    return new Probed(
        OwnDevs.split(observations, open, snapshot.processes()),
        deadline.await("decoding the device programs", programs),
        open);
  }

  private PlacePolicies readPolicies(List<Place> places, Deadline deadline) {
    List<Cgroups> all = places.stream().map(Place::cgroups).filter(Objects::nonNull).toList();
    PolicyReader reader = new PolicyReader(host, mounts, all, Budget.PROGRAMS.of(deadline));
    List<List<Policy>> byPlace = new ArrayList<>();
    for (Place place : places) {
      byPlace.add(place.cgroups() == null ? List.of() : reader.policiesOf(place.cgroups()));
    }
    return new PlacePolicies(reader, byPlace);
  }

  private void runAhead(List<Program> programs, Deadline deadline) {
    for (Program program : programs) {
      if (!deadline.passed()) {
        answered.put(program.key(), new ProgramAnswers(program, snapshot.inventory().nodes()));
      }
    }
  }

  /**
   * The nodes whose open() boots nothing. Without persistence mode the first opener boots a GPU and
   * the last shuts it down, so it is awake only while some process has it open.
   */
  private Set<String> awake(Future<OpenNodes> search, Deadline deadline) {
    Set<String> awake = new HashSet<>();
    snapshot.inventory().nodes().stream()
        .filter(node -> node.role() != DeviceNode.Role.GPU)
        .forEach(node -> awake.add(node.path()));
    try {
      Budget.AWAKE
          .of(deadline)
          .await("the search", search)
          .byThread()
          .values()
          .forEach(awake::addAll);
      return awake;
    } catch (IOException unknown) {
      return awake;
    }
  }

  private List<Observation> observe(
      List<Place> places,
      Future<PlacePolicies> reading,
      Future<OpenNodes> search,
      Deadline deadline)
      throws IOException {
    List<Approach> approaches = new ArrayList<>();
    for (int i = 0; i < places.size(); i++) {
      // Only on a hybrid host do the probes wait for the policies.
      Cgroups cgroups = places.get(i).cgroups();
      boolean hybrid = cgroups != null && cgroups.v1() != null && cgroups.v2() != null;
      approaches.add(
          approach(
              places.get(i),
              hybrid && hasNoProgram(deadline.await(READING, reading).byPlace().get(i))));
    }
    Set<String> awake =
        mode == ProbeMode.OPEN && !places.isEmpty() ? awake(search, deadline) : Set.of();
    Iterator<Probe> probes =
        visit(
            approaches.stream().flatMap(approach -> Stream.ofNullable(approach.visit())).toList(),
            awake,
            deadline);
    List<List<Policy>> policies = deadline.await(READING, reading).byPlace();
    List<Observation> observations = new ArrayList<>();
    Map<Integer, ProbeRequest.Visit> hiddenByModes = new LinkedHashMap<>();
    for (int i = 0; i < places.size(); i++) {
      String note = approaches.get(i).note();
      ProbeRequest.Visit visit = approaches.get(i).visit();
      Probe probe =
          visit == null
              ? Probe.without(Probe.Outcome.SKIPPED, String.valueOf(note))
              : probes.next();
      if (probe.outcome() == Probe.Outcome.INSIDE && note != null) {
        probe = new Probe(Probe.Outcome.BESIDE, note, probe.micros(), probe.attempts(), List.of());
      }
      if (visit != null && probe.outcome() == Probe.Outcome.INSIDE && modesHideTheCgroup(probe)) {
        hiddenByModes.put(
            i,
            new ProbeRequest.Visit(Credentials.ROOT, visit.directories(), false, visit.hasRoom()));
      }
      observations.add(new Observation(places.get(i), policies.get(i), probe));
    }

    Iterator<Probe> asRoot = visit(List.copyOf(hiddenByModes.values()), Set.of(), deadline);
    for (int i : hiddenByModes.keySet()) {
      Probe own = observations.get(i).probe();
      observations.set(
          i,
          new Observation(
              places.get(i),
              policies.get(i),
              new Probe(
                  own.outcome(), null, own.micros(), own.attempts(), asRoot.next().attempts())));
    }
    return observations;
  }

  private Iterator<Probe> visit(
      List<ProbeRequest.Visit> visits, Set<String> awake, Deadline deadline) throws IOException {
    visits.forEach(visit -> entered.addAll(visit.directories()));
    List<String> outside = Stream.concat(mounts.top(1).stream(), mounts.top(2).stream()).toList();
    return host.probe(
            new ProbeRequest(snapshot.inventory().nodes(), outside, visits, awake),
            Budget.PROBES.of(deadline))
        .iterator();
  }

  private static boolean hasNoProgram(List<Policy> over) {
    return over.stream()
        .anyMatch(
            policy ->
                policy.version() == 2 && policy.problem() == null && policy.effective().isEmpty());
  }

  /** {@code idleV2} is for a v2 cgroup with no program, beside a v1 one. It is left alone. */
  private Approach approach(Place place, boolean idleV2) {
    if (mode == ProbeMode.NONE || place.cgroups() == null) {
      return new Approach(
          null, mode == ProbeMode.NONE ? "--probe none was given" : "its cgroup can't be read");
    }
    List<String> directories = new ArrayList<>();
    Hazards hazards = Hazards.NONE;
    for (int version = 1; version <= 2; version++) {
      String path = place.cgroups().in(version);
      if (path == null) {
        continue;
      }
      String dir = mounts.directory(version, path).orElse(null);
      if (dir == null) {
        return new Approach(null, "its v" + version + " cgroup is not mounted here");
      }
      if (version == 2) {
        String top = mounts.top(2).orElseThrow();
        hazards = idleV2 ? Hazards.NONE : hazardReader.of(RawPath.toPath(dir), RawPath.toPath(top));
        dir = idleV2 || hazards.barrier().isPresent() ? top : dir;
      }
      directories.add(dir);
    }
    boolean beside = hazards.barrier().isPresent();
    ProbeRequest.Visit visit =
        new ProbeRequest.Visit(
            place.credentials(),
            directories,
            mode == ProbeMode.OPEN && !beside,
            hazards.hasRoom() || beside);
    return new Approach(visit, hazards.barrier().orElse(null));
  }

  private boolean modesHideTheCgroup(Probe probe) {
    for (Probe.Attempt attempt : probe.attempts()) {
      if (attempt.read().equals(Errno.EACCES) && !Collections.disjoint(needed, attempt.nodes())) {
        return true;
      }
    }
    return false;
  }

  /** A probe that got no answer because the step was ending says nothing about the job. */
  private boolean isStillThere(Observation seen) {
    boolean answered =
        seen.probe().outcome() == Probe.Outcome.INSIDE
            && seen.policies().stream().allMatch(policy -> policy.problem() == null);
    Place place = seen.place();
    return answered || place.pids().isEmpty() || place.pids().stream().anyMatch(host::isRunning);
  }
}
