package gpuaudit.audit.attribute;

import gpuaudit.model.evidence.Basis;
import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.Cgroups;
import gpuaudit.model.evidence.Classification;
import gpuaudit.model.evidence.JobId;
import gpuaudit.model.evidence.Place;
import gpuaudit.model.evidence.Problem;
import gpuaudit.model.evidence.ProcessClass;
import gpuaudit.model.snapshot.Claim;
import gpuaudit.model.snapshot.Proc;
import gpuaudit.model.snapshot.Threads;
import gpuaudit.text.Lists;
import gpuaudit.text.Words;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The places to probe. A job can make cgroups without end, and that may leave it unverified, but no
 * other. So each job's first place comes before any job's second.
 *
 * @param places in the order in which to probe them
 * @param problems about the places that are left out
 */
public record ProbePlan(List<Place> places, Threads threads, List<Problem> problems) {
  private static final int PLACES_PER_JOB = 1024;
  private static final int CGROUPS_PER_NODE = 16_384;
  private static final int MAX_DEPTH = 32;
  private static final int MAX_PATH = 1024;

  /** The places that the verdicts need. */
  public static ProbePlan of(Attribution attribution) {
    Selection selection = attribution.selection();
    // Some findings compare a job with the others, and any of those may be using its GPUs.
    boolean everyJob =
        selection.isNode()
            || attribution.jobs().stream()
                .anyMatch(
                    job ->
                        selection.includesJob(job.id())
                            && (job.allocation() != null || !job.id().isCgroup()));
    List<List<Place>> groups = new ArrayList<>(List.of(attribution.emptyPlaces()));
    for (Claim claim : attribution.claims()) {
      if (claim.isJudged() && (everyJob || selection.includesJob(claim.id()))) {
        groups.add(places(claim.id(), claim.members(), attribution));
      }
    }
    boolean everyone = attribution.scope().kind() == Scope.Kind.EVERYONE;
    groups.addAll(
        byUser(
            attribution,
            process -> {
              Classification its = attribution.classOf(process);
              return selection.isNode()
                  ? its.answersForItsReach()
                      || its.wouldAnswerForItsReach()
                      || (everyone && its.job() == null && its.basis() != Basis.AUDITOR)
                  : selection.jobs().isEmpty() && Objects.equals(selection.pid(), process.pid());
            }));
    return rationed(groups, threads(attribution));
  }

  private static Threads threads(Attribution attribution) {
    Set<Integer> watched = new HashSet<>();
    Set<Integer> own = new HashSet<>();
    for (Proc process : attribution.snapshot().processes().all()) {
      Classification its = attribution.classOf(process);
      if (its.kind() != ProcessClass.SITE && its.kind() != ProcessClass.HELPER) {
        watched.add(process.tid());
      } else if (its.basis() == Basis.AUDITOR
          && (process.isProbe() || process.pid() == attribution.snapshot().auditor())) {
        own.add(process.tid());
      }
    }
    return new Threads(watched, own);
  }

  /** Every place that a scan could need under some config, or about some process. */
  public static ProbePlan ofEveryone(Attribution attribution) {
    return rationed(
        byUser(attribution, process -> attribution.classOf(process).kind() != ProcessClass.HELPER),
        threads(attribution));
  }

  private static List<List<Place>> byUser(Attribution attribution, Predicate<Proc> wanted) {
    return attribution.snapshot().processes().all().stream()
        .filter(wanted)
        .collect(Collectors.groupingBy(Proc::realUid, TreeMap::new, Collectors.toList()))
        .values()
        .stream()
        .map(processes -> places(null, Claim.everyOne(processes), attribution))
        .toList();
  }

  private static List<Place> places(
      @Nullable JobId job, List<Claim.Member> members, Attribution attribution) {

    Function<Claim.Member, List<Object>> likeness =
        member ->
            List.of(
                member.step(),
                member.wholeAllocationDue(),
                member.basis(),
                job == null ? attribution.classOf(member.process()) : "",
                member.process().realUid(),
                member.process().credentials(),
                Optional.ofNullable(attribution.snapshot().mounts().deciding(member.process())));
    return Lists.grouped(members, likeness).values().stream()
        .map(same -> place(job, same, attribution))
        .toList();
  }

  private static Place place(
      @Nullable JobId job, List<Claim.Member> alike, Attribution attribution) {
    Claim.Member first = alike.get(0);
    Proc process = first.process();
    Classification its = attribution.classOf(process);
    return new Place(
        job,
        first.step(),
        job != null && first.wholeAllocationDue(),
        job == null && its.answersForItsReach() ? its.origin() : null,
        attribution.snapshot().users().name(process.realUid()),
        process.credentials(),
        attribution.snapshot().mounts().deciding(process),
        alike.stream().map(member -> member.process().pid()).toList());
  }

  /** Each of {@code groups} is the places of one job, or of one user outside every job. */
  static ProbePlan rationed(List<List<Place>> groups, Threads threads) {
    List<Place> admitted = new ArrayList<>();
    Set<String> cgroups = new HashSet<>();
    int[] refused = new int[groups.size()];
    int longest = groups.stream().mapToInt(List::size).max().orElse(0);
    for (int turn = 0; turn < Math.min(longest, PLACES_PER_JOB); turn++) {
      for (int i = 0; i < groups.size(); i++) {
        if (turn < groups.get(i).size()) {
          Place place = groups.get(i).get(turn);
          if (isWithinLimits(place) && (turn == 0 || cgroups.size() < CGROUPS_PER_NODE)) {
            admitted.add(place);
            cgroups.addAll(Cgroups.levels(place.where()));
          } else {
            refused[i]++;
          }
        }
      }
    }
    List<Problem> problems = new ArrayList<>();
    for (int i = 0; i < groups.size(); i++) {
      int left = refused[i] + Math.max(0, groups.get(i).size() - PLACES_PER_JOB);
      if (left > 0) {
        problems.add(tooMany(groups.get(i), left));
      }
    }
    return new ProbePlan(admitted, threads, problems);
  }

  private static boolean isWithinLimits(Place place) {
    Cgroups cgroups = place.cgroups();
    return cgroups == null
        || Stream.of(cgroups.v1(), cgroups.v2())
            .allMatch(
                path ->
                    path == null
                        || (path.length() <= MAX_PATH
                            && Words.split(path, '/').size() <= MAX_DEPTH));
  }

  private static Problem tooMany(List<Place> group, int left) {
    JobId job = group.get(0).job();
    return Problem.of(
        Cause.TOO_MANY_PLACES,
        job,
        (job == null ? "User " + group.get(0).user() : "Job " + job.local())
            + " has processes in "
            + Words.count(group.size(), "place")
            + ", and "
            + left
            + " went unprobed: its cgroups are too many, too deep or too long in name.",
        "Ask its owner why it makes such cgroups.");
  }
}
