package gpuaudit.audit.attribute;

import gpuaudit.model.evidence.Basis;
import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.Cgroups;
import gpuaudit.model.evidence.Classification;
import gpuaudit.model.evidence.Credentials;
import gpuaudit.model.evidence.Job;
import gpuaudit.model.evidence.JobId;
import gpuaudit.model.evidence.Place;
import gpuaudit.model.evidence.Problem;
import gpuaudit.model.evidence.ProcessClass;
import gpuaudit.model.snapshot.Claim;
import gpuaudit.model.snapshot.Proc;
import gpuaudit.model.snapshot.Snapshot;
import gpuaudit.text.Words;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What a {@link Scope} means on this node. A cgroup or a stray process becomes a job for it.
 *
 * @param emptyPlaces the place of a cgroup that has no process
 */
record ScopeMatch(
    Selection selection, JobOwnership ownership, List<Place> emptyPlaces, List<Problem> problems) {
  /** {@code locate} is asked only about a cgroup that has no process. */
  static ScopeMatch of(
      Scope scope,
      Snapshot snapshot,
      JobOwnership ownership,
      Map<Integer, Classification> classes,
      Function<String, Optional<Cgroups>> locate) {
    return switch (scope.kind()) {
      case NODE, EVERYONE -> new ScopeMatch(Selection.NODE, ownership, List.of(), List.of());
      case CGROUP ->
          ofCgroup(snapshot.mounts().pathOf(scope.target()), snapshot, ownership, locate);
      case JOB -> {
        List<Claim> jobs = called(scope.target(), ownership);
        yield jobs.isEmpty() ? noJob(scope.target(), snapshot, ownership) : ofJobs(jobs, ownership);
      }
      case PROCESS -> ofProcess(Integer.parseInt(scope.target()), snapshot, ownership, classes);
      case JOB_OR_PROCESS -> {
        List<Claim> jobs = called(scope.target(), ownership);
        yield jobs.isEmpty()
            ? ofProcess(Integer.parseInt(scope.target()), snapshot, ownership, classes)
            : ofJobs(jobs, ownership);
      }
    };
  }

  /**
   * An array has the number of one of its tasks. The id as reports give it means that task alone.
   */
  private static List<Claim> called(String typed, JobOwnership ownership) {
    List<Claim> exact =
        ownership.claims().stream().filter(claim -> claim.id().toString().equals(typed)).toList();
    return exact.isEmpty()
        ? ownership.claims().stream().filter(claim -> claim.job().answersTo(typed)).toList()
        : exact;
  }

  /** One name may stand for several jobs, as an array's does. */
  private static ScopeMatch ofJobs(List<Claim> found, JobOwnership ownership) {
    List<JobId> judged = found.stream().filter(Claim::isJudged).map(Claim::id).toList();
    if (!judged.isEmpty()) {
      return new ScopeMatch(new Selection(judged, null), ownership, List.of(), List.of());
    }
    return notFound(
        Words.capital(found.get(0).job().title())
            + " is starting or ending, or has no process of its own here.",
        ownership);
  }

  /** A container that is exempt, or the site's, runs all the same. */
  private static ScopeMatch noJob(String typed, Snapshot snapshot, JobOwnership ownership) {
    Proc process =
        snapshot.states().stream()
            .flatMap(state -> state.claims().stream())
            .filter(claim -> claim.job().answersTo(typed))
            .flatMap(Claim::processes)
            .filter(
                each ->
                    ownership
                        .containerOf(each)
                        .filter(its -> its.site() != Basis.POD_SANDBOX)
                        .isPresent())
            .findFirst()
            .orElse(null);
    return process == null
        ? notFound("No job " + typed + " is running on this node.", ownership)
        : notFound(
            typed + " is running, but is not judged as a job.",
            "`gpu-audit explain pid:" + process.pid() + "` says why, and what it can open.",
            ownership);
  }

  private static ScopeMatch ofProcess(
      int pid, Snapshot snapshot, JobOwnership ownership, Map<Integer, Classification> classes) {
    Proc process = snapshot.processes().find(pid).orElse(null);
    if (process == null) {
      return notFound("No job or process " + pid + " is running on this node.", ownership);
    }
    Classification its = Objects.requireNonNull(classes.get(pid));
    boolean inJudgedJob = its.kind() == ProcessClass.JOB && its.basis() != Basis.PASSING_JOB;
    if (inJudgedJob
        || its.answersForItsReach()
        || its.origin() != null
        || its.kind() == ProcessClass.SITE
        || its.basis() == Basis.PROLOG_CONTAINER) {
      return new ScopeMatch(
          new Selection(Stream.ofNullable(its.job()).toList(), pid),
          ownership,
          List.of(),
          List.of());
    }
    String cgroup = Objects.toString(snapshot.mounts().deciding(process), "/");
    ScopeMatch match = asJob(cgroup, Claim.everyOne(List.of(process)), null, snapshot, ownership);
    return new ScopeMatch(
        new Selection(List.of(JobId.ofCgroup(cgroup)), pid),
        match.ownership,
        List.of(),
        match.problems);
  }

  private static ScopeMatch ofCgroup(
      String path,
      Snapshot snapshot,
      JobOwnership ownership,
      Function<String, Optional<Cgroups>> locate) {
    List<Proc> inside =
        snapshot.processes().all().stream().filter(process -> process.isWithin(path)).toList();
    if (inside.isEmpty()) {
      Cgroups cgroups = locate.apply(path).orElse(null);
      if (cgroups == null) {
        return notFound(
            "There is no cgroup " + path + " in a hierarchy that controls devices.", ownership);
      }
      // With no process to take credentials from, root's show what the cgroup itself allows.
      Place place =
          new Place(
              JobId.ofCgroup(path), "", false, null, "root", Credentials.ROOT, cgroups, List.of());
      ScopeMatch match = asJob(path, List.of(), null, snapshot, ownership);
      return new ScopeMatch(match.selection, match.ownership, List.of(place), match.problems);
    }
    // If it is all one job's, that job's allocation applies to it.
    boolean oneOwner =
        inside.stream().map(process -> ownership.claimOf(process).map(Claim::id)).distinct().count()
            == 1;
    Claim owner =
        oneOwner ? ownership.claimOf(inside.get(0)).filter(Claim::isJudged).orElse(null) : null;
    List<Claim.Member> members =
        owner == null
            ? List.of()
            : owner.members().stream().filter(member -> member.process().isWithin(path)).toList();
    return members.isEmpty()
        ? asJob(path, Claim.everyOne(inside), null, snapshot, ownership)
        : asJob(path, members, owner, snapshot, ownership);
  }

  /** It takes the place of {@code owner}, and its allocation. */
  private static ScopeMatch asJob(
      String path,
      List<Claim.Member> members,
      @Nullable Claim owner,
      Snapshot snapshot,
      JobOwnership ownership) {
    JobId id = JobId.ofCgroup(path);
    Job job =
        Job.of(id, snapshot.users().name(Claim.apparentOwner(members)))
            .under(owner == null ? id.scheduler() : owner.job().scheduler())
            .given(owner == null ? null : owner.job().allocation());
    List<Problem> problems =
        job.allocation() != null
            ? List.of()
            : List.of(
                Problem.noAllocation(
                    job,
                    "it is not one job's, so its reach is shown with nothing to compare it with",
                    "To have it judged, declare its GPUs in /run/gpu-audit/allocations."));
    return new ScopeMatch(
        new Selection(List.of(id), null),
        ownership.with(Claim.of(job, Claim.Phase.ACTIVE, true, members, List.of()), owner),
        List.of(),
        problems);
  }

  private static ScopeMatch notFound(String message, JobOwnership ownership) {
    return notFound(
        message,
        "`gpu-audit scan` lists the jobs that can be judged. For one that has ended, ask"
            + " `gpu-audit history --job ID`.",
        ownership);
  }

  private static ScopeMatch notFound(String message, String fix, JobOwnership ownership) {
    return new ScopeMatch(
        Selection.NOTHING,
        ownership,
        List.of(),
        List.of(Problem.onNode(Cause.NOT_FOUND, message, fix)));
  }
}
