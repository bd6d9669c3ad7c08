package gpuaudit.audit;

import gpuaudit.host.Proc;
import gpuaudit.model.Cgroups;
import gpuaudit.model.Holder;
import gpuaudit.model.Job;
import gpuaudit.model.Origin;
import gpuaudit.model.Place;
import gpuaudit.model.Problem;
import gpuaudit.scheduler.Claim;
import gpuaudit.scheduler.Scene;
import gpuaudit.scheduler.Survey;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Turns the roster into the jobs to judge, the places to probe and the holders to report. */
final class Census {
  /** A job can make cgroups without end. Past this many places it alone is unverified. */
  static final int PLACES_PER_JOB = 1024;

  private final Scene scene;
  private final Bystanders bystanders;
  private final Roster roster;
  private final Target target;
  private final List<Problem> problems = new ArrayList<>();

  Census(Scene scene, Bystanders bystanders, Roster roster, Focus focus) {
    this.scene = scene;
    this.bystanders = bystanders;
    this.roster = roster;
    target = new Target(focus, scene, roster, this::isOutsider);
  }

  Subject subject() {
    return target.subject();
  }

  /** Its own, and those of the surveys that still apply now that the roster is settled. */
  List<Problem> problems(List<Survey> surveys) {
    Set<String> unallocated =
        jobs().stream()
            .filter(job -> job.allocation() == null)
            .map(Job::id)
            .collect(Collectors.toSet());
    Stream<Problem> surveyed =
        surveys.stream()
            .flatMap(survey -> survey.problems().stream())
            .filter(problem -> problem.job() == null || unallocated.contains(problem.job()));
    return Stream.of(surveyed, target.problems().stream(), problems.stream())
        .flatMap(Function.identity())
        .toList();
  }

  /** The jobs that are there to judge, whether or not this scan is about them. */
  List<Job> jobs() {
    return roster.claims().stream().filter(this::isJudged).map(Claim::job).toList();
  }

  List<String> passing() {
    return roster.claims().stream()
        .filter(claim -> !isJudged(claim))
        .map(claim -> claim.job().id())
        .toList();
  }

  private boolean isJudged(Claim claim) {
    return claim.isJudged()
        || target.emptyPlaces().stream().anyMatch(place -> claim.job().id().equals(place.job()));
  }

  /** Each job's first place comes before any job's second, so that no job can use up the time. */
  List<Place> places() {
    Subject subject = subject();
    // Without an exact allocation a job is judged against the others' reach, so they are probed
    // too.
    boolean everyJob =
        jobs().stream()
            .anyMatch(
                job ->
                    subject.includesJob(job.id())
                        && job.allocation() != null
                        && job.allocation().inferred());
    List<List<Place>> groups = new ArrayList<>(List.of(target.emptyPlaces()));
    for (Claim claim : roster.claims()) {
      if (claim.isJudged() && (everyJob || subject.includesJob(claim.job().id()))) {
        groups.add(group(claim.job().id(), claim.members()));
      }
    }
    scene.processes().all().stream()
        .filter(
            process ->
                subject.job() == null && (subject.pid() == null || subject.pid() == process.pid()))
        .filter(process -> isOutsider(process) && !Bystanders.isBareUserManager(process))
        .collect(Collectors.groupingBy(Proc::realUid, TreeMap::new, Collectors.toList()))
        .values()
        .forEach(processes -> groups.add(group(null, Claim.everyOne(processes))));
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
              job != null && member.wholeAllocationDue(),
              job == null ? originOf(process) : null,
              scene.userName(process.realUid()),
              process.credentials(),
              scene.mounts().deciding(process),
              List.of());
      pids.computeIfAbsent(place, unused -> new ArrayList<>()).add(process.pid());
    }
    if (pids.size() > PLACES_PER_JOB) {
      String who =
          job == null ? "User " + scene.userName(members.get(0).process().realUid()) : "Job " + job;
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
    if (!roster.isScheduled()
        || roster.claimOf(process).isPresent()
        || roster.isTheSitesOwn(process)) {
      return null;
    }
    Optional<Origin> strayed = roster.strayed(process);
    if (strayed.equals(Optional.of(Origin.CONTAINER))) {
      // Many images run as some uid 1000. It is a user's container only if that is an account here.
      boolean usersOwn =
          bystanders.isAnswerable(process)
              && !scene.userName(process.realUid()).equals(String.valueOf(process.realUid()));
      return usersOwn ? Origin.CONTAINER : null;
    }
    return strayed
        .filter(origin -> bystanders.isOrdinary(process))
        .or(() -> bystanders.origin(process))
        .orElse(null);
  }

  Holder holder(Proc process, List<String> nodes) {
    Claim claim = roster.claimOf(process).orElse(null);
    boolean ordinary =
        claim == null
            ? isOutsider(process)
                || (!roster.isScheduled() && bystanders.origin(process).isPresent())
            : claim.isJudged()
                && bystanders.isOrdinary(process)
                && !claim.staff().contains(process);
    Cgroups cgroups = scene.mounts().deciding(process);
    String started = scene.processes().started(process).truncatedTo(ChronoUnit.SECONDS).toString();
    return new Holder(
        process.pid(),
        process.name(),
        scene.userName(process.realUid()),
        claim == null ? null : claim.job().id(),
        cgroups == null ? "unknown" : cgroups.toString(),
        started,
        ordinary,
        originOf(process),
        nodes);
  }
}
