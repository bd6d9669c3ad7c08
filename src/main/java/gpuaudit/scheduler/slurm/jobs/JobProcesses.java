package gpuaudit.scheduler.slurm.jobs;

import gpuaudit.host.Aliases;
import gpuaudit.model.snapshot.Claim;
import gpuaudit.model.snapshot.Proc;
import gpuaudit.model.snapshot.ProcessTable;
import gpuaudit.node.process.Daemon;
import gpuaudit.scheduler.Grace;
import gpuaudit.scheduler.NodeView;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Future;
import java.util.function.BiPredicate;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The processes of one job, found by cgroup in any hierarchy and by descent from a slurmstepd. The
 * worst nodes have no job cgroups at all.
 *
 * @param id a job id, or a SLUID if no slurmstepd gives the id
 * @param stepds the slurmstepd of each step
 */
public record JobProcesses(
    String id, List<Claim.Member> members, List<Proc> helpers, Map<String, Proc> stepds) {
  private static final Pattern TITLE =
      Pattern.compile("slurmstepd: \\[(\\d{1,10}|s\\w{13})\\.([\\w+]+)( stepmgr)?\\]");

  private static final Set<String> WHOLE_STEPS = Set.of("batch", "extern", "interactive", "");

  private record Step(String job, String name, @Nullable Proc stepd) {}

  public static List<JobProcesses> find(NodeView view) throws IOException {
    ProcessTable processes = view.processes();
    Future<Map<Integer, Step>> titles = view.deadline().start(() -> stepds(view));
    IdentityHashMap<Map<String, String>, Optional<StepPath>> parsed = new IdentityHashMap<>();
    Map<List<String>, Boolean> tops = new HashMap<>();
    BiPredicate<String, String> isRoots =
        (hierarchy, top) ->
            tops.computeIfAbsent(List.of(hierarchy, top), unseen -> view.isRoots(hierarchy, top));
    Function<Proc, Optional<StepPath>> pathOf =
        process -> parsed.computeIfAbsent(process.cgroups(), cgroups -> stepPath(cgroups, isRoots));
    List<Proc> underSluids =
        processes.all().stream()
            .filter(
                process ->
                    pathOf.apply(process).filter(path -> path.job().startsWith("s")).isPresent())
            .toList();
    Map<Integer, Step> stepds = view.deadline().await("reading the titles of slurmstepd", titles);
    Function<Proc, Optional<Step>> descentOf = processes.inheritance(stepds);

    // A SLUID doesn't encode the job id, but the title of a slurmstepd in that cgroup has it.
    Map<String, String> ids = new HashMap<>();
    for (Proc process : underSluids) {
      String sluid = pathOf.apply(process).orElseThrow().job();
      descentOf.apply(process).ifPresent(step -> ids.putIfAbsent(sluid, step.job()));
    }

    Map<String, Boolean> isSteps = new HashMap<>();
    Predicate<String> isStep =
        cgroup -> isSteps.computeIfAbsent(cgroup, unseen -> StepPath.parse(unseen).isPresent());
    Map<String, JobProcesses> jobs = new HashMap<>();
    for (Proc process : processes.all()) {
      Optional<StepPath> path = pathOf.apply(process);
      Step step =
          path.map(
                  found -> new Step(ids.getOrDefault(found.job(), found.job()), found.step(), null))
              .or(() -> descentOf.apply(process))
              .orElse(null);
      if (step == null) {
        continue;
      }
      JobProcesses job =
          jobs.computeIfAbsent(
              step.job(),
              id -> new JobProcesses(id, new ArrayList<>(), new ArrayList<>(), new HashMap<>()));
      if (stepds.containsKey(process.pid())) {
        job.stepds.merge(step.name(), process, (a, b) -> a.startTicks() <= b.startTicks() ? a : b);
      }
      boolean besideStepd = path.filter(StepPath::helper).isPresent();
      if (stepds.containsKey(process.pid())
          || isSlurms(process, step, besideStepd, descentOf.apply(process), view)) {
        job.helpers.add(process);
      } else {
        Proc stepd = descentOf.apply(process).map(Step::stepd).orElse(null);
        boolean left = stepd != null && view.mounts().hasLeft(process, stepd, isStep);
        // Numbered steps, and their tasks, may be given less than the job.
        job.members.add(
            Claim.Member.of(
                process, step.name(), !besideStepd && WHOLE_STEPS.contains(step.name()), left));
      }
    }
    return jobs.values().stream()
        .sorted(
            Comparator.comparingInt((JobProcesses job) -> job.id.length())
                .thenComparing(JobProcesses::id))
        .toList();
  }

  /** The step that each slurmstepd names in its title, by pid. */
  private static Map<Integer, Step> stepds(NodeView view) {
    Map<Integer, Step> stepds = new HashMap<>();
    for (Proc process : view.processes().roots()) {
      Daemon.named(view.host(), process, "slurmstepd")
          .map(stepd -> title(stepd.arguments("title", JobProcesses::usedTitle)))
          .filter(Matcher::lookingAt)
          .ifPresent(
              title ->
                  stepds.put(process.pid(), new Step(title.group(1), title.group(2), process)));
    }
    return stepds;
  }

  /**
   * Root keeps the extern step alive, adopts logins into it, and works beside slurmstepd. Each task
   * is forked there and under Slurm's name, but those excuse it only while its step is starting.
   */
  private static boolean isSlurms(
      Proc process, Step step, boolean besideStepd, Optional<Step> above, NodeView view) {
    boolean root = process.realUid() == 0;
    if (root && (besideStepd || step.name().equals("extern"))) {
      return true;
    }
    return (besideStepd || (root && process.name().startsWith("slurm")))
        && (Grace.fromStartOf(above.map(Step::stepd).stream().toList(), Grace.BRIEF, view)
                .holds(view)
            || !view.host().isRunning(process.pid()));
  }

  private static Matcher title(List<String> arguments) {
    return TITLE.matcher(String.join(" ", arguments));
  }

  private static List<String> usedTitle(List<String> arguments, Aliases unused) {
    Matcher title = title(arguments);
    return title.lookingAt() ? List.of(title.group()) : List.of();
  }

  private static Optional<StepPath> stepPath(
      Map<String, String> cgroups, BiPredicate<String, String> isRoots) {
    List<StepPath> found = new ArrayList<>();

    cgroups.forEach(
        (hierarchy, path) ->
            StepPath.parse(path)
                .filter(step -> isRoots.test(hierarchy, step.top()))
                .ifPresent(found::add));
    return found.stream().min(Comparator.comparing(step -> step.step().isEmpty()));
  }

  /** Whether each of its steps still has its slurmstepd, which is what ends a cancelled job. */
  boolean isTended() {
    return !stepds.isEmpty()
        && members.stream()
            .allMatch(member -> member.step().isEmpty() || stepds.containsKey(member.step()));
  }

  /** It names this run of the job: a requeue starts every process anew. */
  public Proc oldest() {
    return Stream.concat(helpers.stream(), members.stream().map(Claim.Member::process))
        .min(Comparator.comparing(Proc::startTicks))
        .orElseThrow();
  }
}
