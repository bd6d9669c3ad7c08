package gpuaudit.audit;

import gpuaudit.host.HostFiles;
import gpuaudit.host.Proc;
import gpuaudit.host.RawPath;
import gpuaudit.model.Allocation;
import gpuaudit.model.Cgroups;
import gpuaudit.model.Credentials;
import gpuaudit.model.Holder;
import gpuaudit.model.Job;
import gpuaudit.model.Origin;
import gpuaudit.model.Place;
import gpuaudit.model.Problem;
import gpuaudit.model.Words;
import gpuaudit.scheduler.Claim;
import gpuaudit.scheduler.Scene;
import gpuaudit.scheduler.Survey;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.IntFunction;
import java.util.function.IntPredicate;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Every process sorted into a job or outside all of them, and from that, the places to probe. A
 * process is in the first job that claims it.
 */
final class Census {
  /** A job can make cgroups without end. Past this many places it alone is unverified. */
  static final int PLACES_PER_JOB = 1024;

  private final Scene scene;
  private final Bystanders bystanders;
  private final boolean scheduled;
  private final List<Claim> claims = new ArrayList<>();
  private final Map<Integer, Claim> claimOf = new HashMap<>();
  private final Set<Integer> leftOver = new HashSet<>();
  private final List<Place> emptyPlaces = new ArrayList<>();
  private final List<Problem> problems = new ArrayList<>();
  private Subject subject = Subject.NODE;

  Census(Scene scene, Bystanders bystanders, List<Survey> surveys) {
    this.scene = scene;
    this.bystanders = bystanders;
    this.scheduled = !surveys.isEmpty();
    for (Claim claim : surveys.stream().flatMap(survey -> survey.claims().stream()).toList()) {
      if (claim.phase() == Claim.Phase.ENDED) {
        claim.processes().forEach(process -> leftOver.add(process.pid()));
      } else {
        add(claim);
      }
    }
  }

  private void add(Claim claim) {
    List<Claim.Member> members =
        claim.members().stream()
            .filter(
                member ->
                    !claimOf.containsKey(member.process().pid()) && !isProbe(member.process()))
            .toList();
    Claim own = new Claim(claim.job(), claim.phase(), members, claim.staff());
    claims.add(own);
    own.processes().forEach(process -> claimOf.putIfAbsent(process.pid(), own));
  }

  /** Another scan's probe may be passing through a job, or holding the GPUs open. */
  static boolean isProbe(Proc process) {
    return process.realUid() == 0 && process.name().equals("gpu-audit-probe");
  }

  /** Narrows the census to what was asked about. */
  void focusOn(Focus focus) {
    Optional<Claim> job =
        claims.stream().filter(claim -> claim.job().answersTo(focus.target())).findFirst();
    switch (focus.kind()) {
      case NODE -> subject = Subject.NODE;
      case CGROUP -> focusOnCgroup(scene.mounts().pathOf(focus.target()));
      case JOB, PROCESS, JOB_OR_PROCESS -> {
        if (focus.kind() != Focus.Kind.PROCESS && job.isPresent()) {
          subject = new Subject(job.get().job().id(), null);
          require(
              job.get().isJudged(),
              Words.capital(job.get().job().title())
                  + " is starting or ending, or has no process of its own here.");
        } else if (focus.kind() == Focus.Kind.JOB) {
          subject = new Subject(focus.target(), null);
          require(false, "No job " + focus.target() + " is running on this node.");
        } else {
          focusOnProcess(Integer.parseInt(focus.target()));
        }
      }
    }
  }

  private void focusOnProcess(int pid) {
    Proc process = scene.processes().find(pid).orElse(null);
    Claim claim = claimOf.get(pid);
    subject = new Subject(null, pid);
    if (process == null) {
      require(false, "No job or process " + pid + " is running on this node.");
    } else if (claim != null && claim.isJudged() && !claim.staff().contains(process)) {
      subject = new Subject(claim.job().id(), pid);
    } else if (!isOutsider(process)) {
      Cgroups cgroups = scene.mounts().deciding(process);
      subject =
          new Subject(
              addCgroupJob(
                  cgroups == null ? "/" : cgroups.toString(),
                  List.of(new Claim.Member(process, "", false)),
                  null),
              pid);
    }
  }

  private void focusOnCgroup(String path) {
    List<Proc> inside =
        scene.processes().all().stream().filter(process -> process.isWithin(path)).toList();
    // If it is all one job's, that job's allocation applies to it.
    List<Claim> owners =
        inside.stream()
            .map(process -> Optional.ofNullable(claimOf.get(process.pid())))
            .distinct()
            .limit(2)
            .map(claim -> claim.orElse(null))
            .toList();
    Claim owner = owners.size() == 1 ? owners.get(0) : null;
    List<Claim.Member> members =
        owner == null || !owner.isJudged()
            ? List.of()
            : owner.members().stream().filter(member -> member.process().isWithin(path)).toList();
    if (!members.isEmpty()) {
      claims.remove(owner);
      subject = new Subject(addCgroupJob(path, members, owner), null);
      return;
    }
    String id =
        addCgroupJob(
            path,
            inside.stream().map(process -> new Claim.Member(process, "", false)).toList(),
            null);
    subject = new Subject(id, null);
    if (inside.isEmpty()) {
      // With no process to take credentials from, root's show what the cgroup itself allows.
      IntPredicate exists =
          version ->
              scene
                  .mounts()
                  .directory(version, path)
                  .filter(dir -> HostFiles.exists(RawPath.toPath(dir + "/cgroup.procs")))
                  .isPresent();
      IntFunction<@Nullable String> in =
          version ->
              exists.test(version) ? path : scene.mounts().top(version).isPresent() ? "/" : null;
      if (exists.test(1) || exists.test(2)) {
        emptyPlaces.add(
            new Place(
                id,
                "",
                false,
                null,
                "root",
                Credentials.ROOT,
                new Cgroups(in.apply(1), in.apply(2)),
                List.of()));
      } else {
        problems.clear();
        require(false, "There is no cgroup " + path + " in a hierarchy that controls devices.");
      }
    }
  }

  private String addCgroupJob(String path, List<Claim.Member> members, @Nullable Claim owner) {
    String id = "cgroup:" + path;
    Allocation allocation = owner == null ? null : owner.job().allocation();
    Job job =
        new Job(
            id,
            owner == null ? "cgroup" : owner.job().scheduler(),
            userOf(Claim.apparentOwner(members)),
            "",
            false,
            allocation);
    Claim claim = new Claim(job, Claim.Phase.ACTIVE, members, List.of());
    claims.add(claim);
    members.forEach(member -> claimOf.put(member.process().pid(), claim));
    if (allocation == null) {
      problems.add(
          new Problem(
              "allocation-unknown",
              id,
              "The reach of "
                  + job.title()
                  + " is shown, but no allocation is known to compare it with.",
              "To have it judged, declare its GPUs in /run/gpu-audit/allocations."));
    }
    return id;
  }

  private void require(boolean found, String otherwise) {
    if (!found) {
      problems.add(
          Problem.onNode(
              "not-found", otherwise, "`gpu-audit scan` lists the jobs that can be judged."));
    }
  }

  Subject subject() {
    return subject;
  }

  List<Problem> problems() {
    return problems;
  }

  /** The jobs that are there to judge, whether or not this scan is about them. */
  List<Job> jobs() {
    return claims.stream().filter(this::isJudged).map(Claim::job).toList();
  }

  List<String> passing() {
    return claims.stream()
        .filter(claim -> !isJudged(claim))
        .map(claim -> claim.job().id())
        .toList();
  }

  private boolean isJudged(Claim claim) {
    return claim.isJudged()
        || emptyPlaces.stream().anyMatch(place -> claim.job().id().equals(place.job()));
  }

  /** Each job's first place comes before any job's second, so that no job can use up the time. */
  List<Place> places() {
    // An inferred allocation is judged against the other jobs' reach, so they are probed too.
    boolean inferred =
        jobs().stream()
            .anyMatch(
                job ->
                    subject.includesJob(job.id())
                        && job.allocation() != null
                        && job.allocation().inferred());
    List<List<Place>> groups = new ArrayList<>(List.of(emptyPlaces));
    for (Claim claim : claims) {
      if (claim.isJudged() && (inferred || subject.includesJob(claim.job().id()))) {
        groups.add(group(claim.job().id(), claim.members()));
      }
    }
    scene.processes().all().stream()
        .filter(
            process ->
                subject.job() == null && (subject.pid() == null || subject.pid() == process.pid()))
        .filter(process -> isOutsider(process) && !Bystanders.isBareUserManager(process))
        .collect(
            Collectors.groupingBy(
                Proc::realUid,
                TreeMap::new,
                Collectors.mapping(
                    process -> new Claim.Member(process, "", false), Collectors.toList())))
        .values()
        .forEach(members -> groups.add(group(null, members)));
    int longest = groups.stream().mapToInt(List::size).max().orElse(0);
    return IntStream.range(0, longest)
        .boxed()
        .flatMap(
            turn ->
                groups.stream().filter(group -> turn < group.size()).map(group -> group.get(turn)))
        .toList();
  }

  private List<Place> group(@Nullable String job, List<Claim.Member> members) {
    Map<Place, List<Integer>> pids = new LinkedHashMap<>();
    for (Claim.Member member : members) {
      Proc process = member.process();
      Place place =
          new Place(
              job,
              member.step(),
              member.wholeAllocationDue(),
              job == null ? originOf(process) : null,
              userOf(process.realUid()),
              process.credentials(),
              scene.mounts().deciding(process),
              List.of());
      pids.computeIfAbsent(place, unused -> new ArrayList<>()).add(process.pid());
    }
    if (pids.size() > PLACES_PER_JOB) {
      String who =
          job == null ? "User " + userOf(members.get(0).process().realUid()) : "Job " + job;
      problems.add(
          new Problem(
              "too-many-places",
              job,
              who
                  + " has processes in "
                  + pids.size()
                  + " places, of which "
                  + PLACES_PER_JOB
                  + " were probed.",
              "Ask its owner why it makes so many cgroups."));
    }
    return pids.entrySet().stream()
        .limit(PLACES_PER_JOB)
        .map(entry -> entry.getKey().with(entry.getValue()))
        .toList();
  }

  private boolean isOutsider(Proc process) {
    return originOf(process) != null;
  }

  /** Null in a job, on a node that nothing schedules, and for whatever is never a finding. */
  private @Nullable Origin originOf(Proc process) {
    if (!scheduled || claimOf.containsKey(process.pid())) {
      return null;
    }
    return leftOver.contains(process.pid()) && bystanders.isOrdinary(process)
        ? Origin.LEFT_OVER
        : bystanders.origin(process).orElse(null);
  }

  Holder holder(Proc process, List<String> nodes) {
    Claim claim = claimOf.get(process.pid());
    boolean ordinary =
        claim == null
            ? isOutsider(process) || bystanders.origin(process).isPresent()
            : claim.isJudged()
                && bystanders.isOrdinary(process)
                && !claim.staff().contains(process);
    Cgroups cgroups = scene.mounts().deciding(process);
    String started = scene.processes().started(process).truncatedTo(ChronoUnit.SECONDS).toString();
    return new Holder(
        process.pid(),
        process.name(),
        userOf(process.realUid()),
        claim == null ? null : claim.job().id(),
        cgroups == null ? "unknown" : cgroups.toString(),
        started,
        ordinary,
        originOf(process),
        nodes);
  }

  private String userOf(long uid) {
    scene.accounts().learn(List.of(uid), scene.deadline());
    return scene.accounts().name(uid);
  }
}
