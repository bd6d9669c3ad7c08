package gpuaudit.audit;

import gpuaudit.host.Proc;
import gpuaudit.model.Cgroups;
import gpuaudit.model.Credentials;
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
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Turns the roster into the jobs to judge, the places to probe and the holders to report. */
final class Census {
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
    return Stream.of(surveyed, target.problems().stream(), problems.stream(), unreadProcesses())
        .flatMap(Function.identity())
        .toList();
  }

  /** An unread process could be in any job of its user's, or in none. */
  private Stream<Problem> unreadProcesses() {
    return scene.processes().unreadUsers().stream()
        .flatMap(
            uid -> {
              Problem problem =
                  Problem.onNode(
                      "too-many-processes",
                      "User "
                          + scene.userName(uid)
                          + " has more processes than could be read in time.",
                      "Limit the processes of a job, or raise --timeout.");
              Stream<Problem> inJobs =
                  roster.claims().stream()
                      .filter(
                          claim ->
                              claim.isJudged()
                                  && claim.members().stream()
                                      .anyMatch(
                                          member -> member.process().credentials().uid() == uid))
                      .map(
                          claim ->
                              new Problem(
                                  problem.cause(),
                                  claim.job().id(),
                                  problem.message(),
                                  problem.fix()));
              return Stream.concat(Stream.of(problem), inJobs);
            });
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

  /** In the order in which to probe them. */
  List<Place> places() {
    Subject subject = subject();
    // An inferred allocation is judged against the other jobs' reach, so they are probed too.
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
    Ration ration = Ration.of(groups);
    problems.addAll(ration.problems());
    return ration.places();
  }

  private List<Place> group(@Nullable String job, List<Claim.Member> members) {
    // A list for a key, since the first use of a record's own hashCode costs tens of milliseconds.
    Map<List<Object>, List<Claim.Member>> alike = new LinkedHashMap<>();
    for (Claim.Member member : members) {
      Proc process = member.process();
      Credentials ids = process.credentials();
      Cgroups cgroups = scene.mounts().deciding(process);
      List<Object> key =
          List.of(
              member.step(),
              member.wholeAllocationDue(),
              String.valueOf(job == null ? originOf(process) : null),
              process.realUid(),
              ids.uid(),
              ids.gid(),
              ids.groups(),
              cgroups == null ? "" : cgroups.v1() + "\n" + cgroups.v2());
      alike.computeIfAbsent(key, unused -> new ArrayList<>()).add(member);
    }
    return alike.values().stream().map(same -> place(job, same)).toList();
  }

  private Place place(@Nullable String job, List<Claim.Member> alike) {
    Claim.Member first = alike.get(0);
    Proc process = first.process();
    return new Place(
        job,
        first.step(),
        job != null && first.wholeAllocationDue(),
        job == null ? originOf(process) : null,
        scene.userName(process.realUid()),
        process.credentials(),
        scene.mounts().deciding(process),
        alike.stream().map(member -> member.process().pid()).toList());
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
