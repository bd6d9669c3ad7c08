package gpuaudit.audit.attribute;

import gpuaudit.model.evidence.Basis;
import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.Cgroups;
import gpuaudit.model.evidence.Classification;
import gpuaudit.model.evidence.Evidence;
import gpuaudit.model.evidence.Holder;
import gpuaudit.model.evidence.Job;
import gpuaudit.model.evidence.JobId;
import gpuaudit.model.evidence.Note;
import gpuaudit.model.evidence.Place;
import gpuaudit.model.evidence.ProbeMode;
import gpuaudit.model.evidence.Problem;
import gpuaudit.model.evidence.ProcessClass;
import gpuaudit.model.evidence.ProcessGroup;
import gpuaudit.model.evidence.Use;
import gpuaudit.model.snapshot.Claim;
import gpuaudit.model.snapshot.Logins;
import gpuaudit.model.snapshot.OpenNodes;
import gpuaudit.model.snapshot.Opener;
import gpuaudit.model.snapshot.Probed;
import gpuaudit.model.snapshot.Proc;
import gpuaudit.model.snapshot.SchedulerState;
import gpuaudit.model.snapshot.Snapshot;
import gpuaudit.text.Words;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Whose each process is, and which of them the scan is about. */
public final class Attribution {
  private final Snapshot snapshot;
  private final ScopeMatch match;
  private final Scope scope;
  private final Map<Integer, Classification> classes;

  private Attribution(
      Snapshot snapshot, Scope scope, ScopeMatch match, Map<Integer, Classification> classes) {
    this.snapshot = snapshot;
    this.scope = scope;
    this.match = match;
    this.classes = classes;
  }

  /** {@code locate} finds a cgroup that the scope names and that has no process. */
  public static Attribution of(
      Snapshot snapshot, Scope scope, Function<String, Optional<Cgroups>> locate) {
    JobOwnership ownership = new JobOwnership(snapshot);
    Map<Integer, Classification> classes = ProcessClassifier.classify(snapshot, ownership);
    return new Attribution(
        snapshot, scope, ScopeMatch.of(scope, snapshot, ownership, classes, locate), classes);
  }

  Scope scope() {
    return scope;
  }

  public Selection selection() {
    return match.selection();
  }

  public Snapshot snapshot() {
    return snapshot;
  }

  List<Claim> claims() {
    return match.ownership().claims();
  }

  List<Place> emptyPlaces() {
    return match.emptyPlaces();
  }

  public Classification classOf(Proc process) {
    return Objects.requireNonNull(classes.get(process.pid()));
  }

  /** The jobs that are there to judge, whether or not this scan is about them. */
  List<Job> jobs() {
    return claims().stream().filter(this::isJudged).map(Claim::job).toList();
  }

  /** The processes to put to the drivers. */
  public List<Opener> openers(Probed probed) {
    return Openers.of(this, probed.open());
  }

  /** Puts what the probes and the drivers found together with whose it is. */
  public Evidence evidence(
      ProbeMode mode, ProbePlan plan, Probed probed, Map<Integer, Use> uses, Logins logins) {
    List<JobId> passing =
        claims().stream().filter(claim -> !isJudged(claim)).map(Claim::id).toList();
    OpenNodes open = probed.open();
    Traces traces = new Traces(this, logins);
    Evidence evidence =
        new Evidence(
            mode,
            snapshot.mounts().layout(),
            snapshot.inventory(),
            snapshot.states().stream().map(SchedulerState::facts).toList(),
            jobs(),
            passing,
            probed.observations(),
            probed.programs(),
            holders(open).map(process -> holder(process, open, uses, traces)).toList(),
            Stream.of(
                    match.ownership().diagnoses().stream(),
                    snapshot.states().stream().flatMap(state -> state.diagnoses().stream()),
                    EngineSockets.diagnoses(snapshot, claims()).stream())
                .flatMap(Function.identity())
                .toList(),
            problems(plan, probed),
            groups());

    // A job whose every place has gone since the process list was read has ended.
    Set<JobId> ended = new HashSet<>(passing);
    plan.places().forEach(place -> ended.addAll(Stream.ofNullable(place.job()).toList()));
    probed.observations().forEach(observation -> ended.remove(observation.place().job()));
    return evidence.without(ended);
  }

  public List<Note> notes() {
    List<String> pods =
        snapshot.processes().all().stream()
            .map(this::classOf)
            .filter(its -> its.basis() == Basis.SYSTEM_POD || its.basis() == Basis.KUBELET_PLUGIN)
            .map(its -> String.valueOf(its.subject()))
            .distinct()
            .toList();
    return Stream.concat(
            Stream.of("Presumed to be the cluster's own: " + Words.some(pods, 12) + ".")
                .filter(note -> !pods.isEmpty()),
            snapshot.exempt().unknown().stream()
                .map(name -> "The exempt " + name + " is not known on this node."))
        .map(Note::remark)
        .toList();
  }

  private List<ProcessGroup> groups() {
    Map<List<Object>, ProcessGroup> groups = new LinkedHashMap<>();
    IdentityHashMap<Map<String, String>, String> paths = new IdentityHashMap<>();
    for (Proc process : snapshot.processes().all()) {
      Classification its = classOf(process);
      String cgroup = paths.computeIfAbsent(process.cgroups(), cgroups -> cgroupOf(process));
      groups
          .computeIfAbsent(
              List.of(its, process.realUid(), cgroup),
              key ->
                  new ProcessGroup(
                      its, snapshot.users().name(process.realUid()), cgroup, new ArrayList<>()))
          .pids()
          .add(process.pid());
    }
    return List.copyOf(groups.values());
  }

  private String cgroupOf(Proc process) {
    return Objects.toString(snapshot.mounts().deciding(process), "unknown");
  }

  private boolean isJudged(Claim claim) {
    // Whoever asks about everyone also wants to know of GPUs that are given to a job with no
    // process.
    boolean onlyAllocated =
        scope.kind() == Scope.Kind.EVERYONE
            && claim.phase() == Claim.Phase.ACTIVE
            && claim.job().allocation() != null;
    return claim.isJudged()
        || onlyAllocated
        || emptyPlaces().stream().anyMatch(place -> claim.id().equals(place.job()));
  }

  /** The processes that have a GPU open. */
  Stream<Proc> holders(OpenNodes open) {
    return snapshot.processes().all().stream()
        .filter(process -> !open.gpuNodesOf(process.tid()).isEmpty());
  }

  private Holder holder(Proc process, OpenNodes open, Map<Integer, Use> uses, Traces traces) {
    Use use = uses.get(process.pid());
    Classification its = classOf(process);
    boolean ordinary =
        its.kind() == ProcessClass.PERSON
            || (its.kind() == ProcessClass.JOB && its.basis() != Basis.PASSING_JOB);
    return new Holder(
        process.pid(),
        process.name(),
        snapshot.users().name(process.realUid()),
        match.ownership().claimOf(process).map(Claim::id).orElse(null),
        cgroupOf(process),
        snapshot.processes().started(process).truncatedTo(ChronoUnit.SECONDS),
        ordinary,
        ordinary ? its.origin() : null,
        open.gpuNodesOf(process.tid()),
        use,
        its.basis().presumed() && use != null && !use.idle()
            ? traces.of(process).orElse(null)
            : null);
  }

  private List<Problem> problems(ProbePlan plan, Probed probed) {
    List<Problem> problems = new ArrayList<>(snapshot.problems());
    if (probed.open().failure() != null) {
      problems.add(
          Problem.onNode(
              Cause.HOLDERS_UNKNOWN,
              "Not every process's open files could be checked: " + probed.open().failure() + ".",
              "Look for a hung file system, or raise --timeout."));
    }
    // A scheduler's doubt about a job is over once another source has given its allocation.
    Set<JobId> unallocated =
        jobs().stream()
            .filter(job -> job.allocation() == null)
            .map(Job::id)
            .collect(Collectors.toSet());
    snapshot.states().stream()
        .flatMap(state -> state.problems().stream())
        .filter(problem -> problem.job() == null || unallocated.contains(problem.job()))
        .forEach(problems::add);
    problems.addAll(match.problems());
    problems.addAll(plan.problems());
    snapshot.processes().unreadUsers().forEach(uid -> problems.addAll(unread(uid)));
    return List.copyOf(problems);
  }

  /** An unread process could be in any job of its user's, or in none. */
  private List<Problem> unread(long uid) {
    Problem problem = snapshot.processes().whyUnread(uid, snapshot.users().name(uid));
    List<Problem> problems = new ArrayList<>(List.of(problem));
    for (Claim claim : claims()) {
      if (claim.isJudged()
          && claim.members().stream()
              .anyMatch(member -> member.process().credentials().uid() == uid)) {
        problems.add(new Problem(problem.cause(), claim.id(), problem.message(), problem.fix()));
      }
    }
    return problems;
  }
}
