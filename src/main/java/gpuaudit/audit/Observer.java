package gpuaudit.audit;

import gpuaudit.cgroup.Hazards;
import gpuaudit.cgroup.PolicyReader;
import gpuaudit.host.CgroupMounts;
import gpuaudit.host.Deadline;
import gpuaudit.host.ProcessTable;
import gpuaudit.host.RawPath;
import gpuaudit.model.Credentials;
import gpuaudit.model.Inventory;
import gpuaudit.model.Observation;
import gpuaudit.model.Place;
import gpuaudit.model.Policy;
import gpuaudit.model.Probe;
import gpuaudit.model.ProbeMode;
import gpuaudit.model.Program;
import gpuaudit.probe.Prober;
import gpuaudit.probe.ProgramDump;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Future;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reads the policy over each place, and probes it in the safest way that still gives an answer. */
final class Observer {
  private final CgroupMounts mounts;
  private final ProbeMode mode;
  private final Set<String> entered = new LinkedHashSet<>();
  private final Hazards.Reader hazardReader = new Hazards.Reader();
  private final PolicyReader policies;
  private final List<Place> places;
  private final Prober prober;
  private final Inventory inventory;

  /** How one place will be probed. With no visit, {@code note} says why not. */
  private record Plan(Prober.@Nullable Visit visit, @Nullable String note) {}

  Observer(
      List<Place> places,
      Inventory inventory,
      CgroupMounts mounts,
      ProbeMode mode,
      Deadline deadline) {
    this.places = places;
    this.inventory = inventory;
    this.mounts = mounts;
    this.mode = mode;
    policies =
        new PolicyReader(
            mounts,
            places.stream().flatMap(place -> Stream.ofNullable(place.cgroups())).toList(),
            dirs -> ProgramDump.of(dirs, deadline.share(0.3)));
    prober =
        new Prober(
            inventory.nodes(),
            Stream.concat(mounts.top(1).stream(), mounts.top(2).stream()).toList());
  }

  List<Place> places() {
    return places;
  }

  /** The cgroup directories that a probe has been in. */
  Set<String> entered() {
    return entered;
  }

  /** What was seen, and the programs that it refers to. */
  record Seen(List<Observation> observations, List<Program> programs) {}

  /** Places whose processes have gone in the meantime are left out. */
  Seen observe(boolean withRules, Deadline deadline) throws IOException {
    List<List<Policy>> read =
        places.stream()
            .map(
                place ->
                    place.cgroups() == null
                        ? List.<Policy>of()
                        : policies.policiesOf(place.cgroups()))
            .toList();
    Future<List<Program>> programs =
        Deadline.start(
            () ->
                withRules ? policies.programsWithRules(deadline.share(0.5)) : policies.programs());
    List<Plan> plans =
        IntStream.range(0, places.size()).mapToObj(i -> plan(places.get(i), read.get(i))).toList();
    Iterator<Probe> probes =
        visit(
                plans.stream().flatMap(plan -> Stream.ofNullable(plan.visit())).toList(),
                deadline.share(0.8))
            .iterator();

    List<Observation> observations = new ArrayList<>();
    Map<Integer, Prober.Visit> hiddenByModes = new LinkedHashMap<>();
    for (int i = 0; i < places.size(); i++) {
      Plan plan = plans.get(i);
      Prober.Visit visit = plan.visit();
      Probe probe =
          visit == null
              ? Probe.without(Probe.Outcome.SKIPPED, String.valueOf(plan.note()))
              : probes.next();
      if (probe.outcome() == Probe.Outcome.INSIDE && plan.note() != null) {
        probe =
            new Probe(
                Probe.Outcome.BESIDE, plan.note(), probe.micros(), probe.attempts(), List.of());
      }
      if (visit != null && probe.outcome() == Probe.Outcome.INSIDE && modesHideTheCgroup(probe)) {
        hiddenByModes.put(
            i, new Prober.Visit(Credentials.ROOT, visit.directories(), false, visit.hasRoom()));
      }
      observations.add(new Observation(places.get(i), read.get(i), probe));
    }
    Iterator<Probe> asRoot =
        visit(List.copyOf(hiddenByModes.values()), deadline.share(0.8)).iterator();
    for (int i : hiddenByModes.keySet()) {
      Probe own = observations.get(i).probe();
      observations.set(
          i,
          new Observation(
              places.get(i),
              read.get(i),
              new Probe(
                  own.outcome(), null, own.micros(), own.attempts(), asRoot.next().attempts())));
    }
    return new Seen(
        observations.stream().filter(this::isStillThere).toList(),
        deadline.await("decoding the device programs", programs));
  }

  private List<Probe> visit(List<Prober.Visit> visits, Deadline deadline) throws IOException {
    visits.forEach(visit -> entered.addAll(visit.directories()));
    return prober.probe(visits, deadline);
  }

  private Plan plan(Place place, List<Policy> over) {
    if (mode == ProbeMode.NONE || place.cgroups() == null) {
      return new Plan(
          null, mode == ProbeMode.NONE ? "--probe none was given" : "its cgroup can't be read");
    }
    List<String> directories = new ArrayList<>();
    Hazards hazards = Hazards.NONE;
    for (Policy policy : over) {
      String dir = mounts.directory(policy.version(), policy.path()).orElse(null);
      if (dir == null) {
        return new Plan(null, "its v" + policy.version() + " cgroup is not mounted here");
      }
      if (policy.version() == 2) {
        String top = mounts.top(2).orElseThrow();
        // On a hybrid host, a v2 cgroup with no program decides nothing, and is left alone.
        boolean idle = over.size() > 1 && policy.problem() == null && policy.effective().isEmpty();
        hazards = idle ? Hazards.NONE : hazardReader.of(RawPath.toPath(dir), RawPath.toPath(top));
        dir = idle || hazards.barrier().isPresent() ? top : dir;
      }
      directories.add(dir);
    }
    boolean beside = hazards.barrier().isPresent();
    Prober.Visit visit =
        new Prober.Visit(
            place.credentials(),
            directories,
            mode == ProbeMode.OPEN && !beside,
            hazards.hasRoom() || beside);
    return new Plan(visit, hazards.barrier().orElse(null));
  }

  private boolean modesHideTheCgroup(Probe probe) {
    return probe.attempts().stream()
        .filter(attempt -> attempt.read().equals("EACCES"))
        .anyMatch(
            attempt ->
                inventory.gpus().stream()
                    .anyMatch(gpu -> !Collections.disjoint(gpu.nodes(), attempt.nodes())));
  }

  /** A probe that got no answer because the step was ending says nothing about the job. */
  private boolean isStillThere(Observation seen) {
    boolean answered =
        seen.probe().outcome() == Probe.Outcome.INSIDE
            && seen.policies().stream().allMatch(policy -> policy.problem() == null);
    Place place = seen.place();
    return answered
        || place.pids().isEmpty()
        || place.pids().stream().anyMatch(pid -> ProcessTable.read(pid).isPresent());
  }
}
