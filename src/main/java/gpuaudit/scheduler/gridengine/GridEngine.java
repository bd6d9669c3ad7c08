package gpuaudit.scheduler.gridengine;

import gpuaudit.host.Excerpt;
import gpuaudit.host.Host;
import gpuaudit.model.evidence.Allocation;
import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.Diagnosis;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.Job;
import gpuaudit.model.evidence.JobId;
import gpuaudit.model.evidence.Problem;
import gpuaudit.model.evidence.SchedulerFacts;
import gpuaudit.model.snapshot.Claim;
import gpuaudit.model.snapshot.Proc;
import gpuaudit.model.snapshot.SchedulerNames;
import gpuaudit.model.snapshot.SchedulerState;
import gpuaudit.node.process.Daemon;
import gpuaudit.scheduler.GpuNames;
import gpuaudit.scheduler.JobVariables;
import gpuaudit.scheduler.NodeView;
import gpuaudit.scheduler.Scheduler;
import gpuaudit.text.Errors;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Collects Grid Engine's jobs. Most sites isolate them by having a prolog change a node's group.
 */
public final class GridEngine implements Scheduler {
  static final String NAME = "gridengine";
  static final SchedulerNames NAMES =
      new SchedulerNames(
              NAME,
              "Grid Engine",
              SchedulerNames.Role.SCHEDULER,
              Pattern.compile("sge_?(execd|shepherd).*|gridengine.*"),
              null,
              null)
          .startedBy("sge_execd");

  private static final Pattern CHANGES_MODES = Pattern.compile("chgrp|chown|chmod|setfacl|nvidia");
  private static final Pattern SCRIPT = Pattern.compile("/[^\\s,\\]]+");

  /** Nothing says which job has started a container of Docker's. */
  private static final Diagnosis FOR_CONTAINERS =
      Diagnosis.advice(
          NAME,
          Cause.CONTAINER,
          "Stop the container. Have jobs use Apptainer, or rootless Podman with `--cgroups=disabled"
              + " --group-add keep-groups`, which keep the job's group and its cgroup. Keep users"
              + " from the engine's socket.");

  @Override
  public SchedulerNames names() {
    return NAMES;
  }

  @Override
  public Optional<JobVariables> variables() {
    return Optional.of(
        JobVariables.of(names().id(), "JOB_ID", "SGE_TASK_ID", "SGE_HGR_gpu", "SGE_HGR_GPU"));
  }

  @Override
  public Optional<SchedulerState> read(NodeView view) {
    Collection<SpooledTask> tasks = SpooledTask.find(view.host(), view.processes());
    Optional<Daemon> daemon =
        view.daemon("sge_execd")
            .or(
                () ->
                    tasks.stream()
                        .map(task -> new Daemon(view.host(), task.shepherds().get(0)))
                        .findFirst());
    if (daemon.isEmpty()) {
      return Optional.empty();
    }
    Qmaster qmaster = new Qmaster(daemon.get(), view);
    Modes modes =
        new Modes(
            view.inventory(),
            tasks.stream().flatMap(task -> task.groups().stream()).collect(Collectors.toSet()),
            Marking.of(tasks, daemon.get().process()));
    List<Problem> problems = new ArrayList<>();
    Map<JobId, List<ResourceId>> grants = new HashMap<>();
    Function<Proc, Optional<String>> scopes = TaskProcesses.scopes(view);
    List<Claim> claims = new ArrayList<>();
    for (SpooledTask task : tasks) {
      claims.add(
          claim(task, TaskProcesses.of(task, scopes, view), qmaster, modes, grants, problems));
    }
    Set<ResourceId> shared = shared(grants.values(), qmaster, problems);
    claims.replaceAll(claim -> withGrants(claim, grants.get(claim.job().id()), shared, view));

    List<Diagnosis> diagnoses = new ArrayList<>();
    try {
      diagnoses.addAll(diagnoses(tasks, modes, qmaster, view.host()));
    } catch (IOException e) {
      problems.add(
          Problem.onNode(
              Cause.SCHEDULER_FAILED,
              "The GPUs are open to all, and Grid Engine could not be asked what closes them: "
                  + Errors.reason(e)
                  + ".",
              "Check that qconf answers on this node."));
    }
    diagnoses.add(FOR_CONTAINERS);
    SchedulerFacts facts = NAMES.facts(qmaster.version().orElse(null));
    return Optional.of(new SchedulerState(facts, claims, diagnoses, problems, true, null));
  }

  private static List<Diagnosis> diagnoses(
      Collection<SpooledTask> tasks, Modes modes, Qmaster qmaster, Host host) throws IOException {
    // With every node closed, it makes no difference what closes them.
    if (!modes.anyOpen()) {
      return modes.diagnoses(false);
    }
    List<String> prologs =
        tasks.isEmpty()
            ? qmaster.prologs()
            : tasks.stream().map(task -> task.config().getOrDefault("prolog", "")).toList();
    boolean mapped = !qmaster.gpuMaps().isEmpty();
    // A prolog can give nothing to jobs that have no group.
    boolean setsModes =
        modes.marking() == Marking.GROUPS
            && prologs.stream().anyMatch(prolog -> setsModes(host, prolog));
    List<JobId> jobs = tasks.stream().map(task -> NAMES.job(task.id())).toList();
    return mapped
        ? modes.diagnosesWithMap(setsModes, qmaster.confines(), jobs)
        : modes.diagnoses(setsModes);
  }

  /** A task that holds ids of an RSMAP is added to {@code grants}, and has no allocation yet. */
  private static Claim claim(
      SpooledTask task,
      TaskProcesses processes,
      Qmaster qmaster,
      Modes modes,
      Map<JobId, List<ResourceId>> grants,
      List<Problem> problems) {
    JobId id = NAMES.job(task.id());
    Job job = Job.of(id, task.owner()).named(task.config().getOrDefault("job_name", ""));
    Claim claim = processes.claim(job, task.owner().equals("root"));
    if (processes.isStuck()) {
      problems.add(
          Problem.of(
              Cause.STATE_UNKNOWN,
              id,
              String.format(
                  "Whether %s is running is unknown: it has seemed to be in its %s for over %s"
                      + " minutes.",
                  job.title(),
                  task.started() ? "epilog" : "prolog",
                  TaskProcesses.FOR_A_SCRIPT.toMinutes()),
              "Look at the end of the trace file in its spool directory."));
      return claim;
    }
    try {
      List<String> maps = qmaster.gpuMaps();
      if (!maps.isEmpty()) {
        grants.put(id, qmaster.granted(task.id(), task.shepherds().get(0).identity(), maps));
        return claim;
      }
    } catch (IOException e) {
      problems.add(
          Problem.noAllocation(
              job,
              Errors.reason(e),
              "Check that `qstat -j` answers on this node, and gives this node's own name."));
      return claim.as(Claim.Precedence.PROVISIONAL);
    }
    Allocation byGroup = modes.allocation(task.groups()).orElse(null);
    if (byGroup == null) {
      problems.add(
          Problem.of(
              Cause.NOTHING_ALLOCATES,
              id,
              "Nothing says which GPUs "
                  + job.title()
                  + " was given"
                  + (modes.anyOpen()
                      ? ", and the nodes are open to all."
                      : ", and it has no group."),
              (modes.marking() == Marking.GROUPS
                      ? "Have a prolog give each job its GPUs by group"
                      : "Give out the GPUs with an RSMAP that has gpu in its name")
                  + ", or declare them in /run/gpu-audit/allocations."));
    }
    return claim.given(byGroup).as(Claim.Precedence.PROVISIONAL);
  }

  /** The ids that several tasks hold, and may. The qmaster is asked only about those. */
  private static Set<ResourceId> shared(
      Collection<List<ResourceId>> held, Qmaster qmaster, List<Problem> problems) {
    Set<ResourceId> seen = new HashSet<>();
    Set<ResourceId> several = new LinkedHashSet<>();
    held.stream()
        .flatMap(its -> its.stream().distinct())
        .filter(grant -> !seen.add(grant))
        .forEach(several::add);
    try {
      Set<ResourceId> repeated = new HashSet<>();
      for (ResourceId grant : several) {
        if (qmaster.repeats(grant)) {
          repeated.add(grant);
        }
      }
      return repeated;
    } catch (IOException e) {
      problems.add(
          Problem.onNode(
              Cause.SCHEDULER_FAILED,
              "Several jobs hold one id of an RSMAP, and whether it is meant to be shared is"
                  + " unknown: "
                  + Errors.reason(e)
                  + ".",
              "Check that `qconf -se` answers for this node."));
      return several;
    }
  }

  private static Claim withGrants(
      Claim claim, @Nullable List<ResourceId> grants, Set<ResourceId> shared, NodeView view) {
    if (grants == null) {
      return claim;
    }
    Function<ResourceId, List<Gpu>> named = grant -> GpuNames.named(grant.gpuName(), null, view);
    String labels = grants.stream().map(ResourceId::label).collect(Collectors.joining(" "));
    Allocation exact =
        GpuNames.allocation(
            "qstat: resource_map " + labels, grants.stream().distinct().map(named).toList());
    Allocation allocation =
        exact
            .sharing(
                grants.stream()
                    .filter(shared::contains)
                    .flatMap(named.andThen(List::stream))
                    .map(Gpu::id)
                    .distinct()
                    .toList())
            .inferredIf(exact.inferred() || !grants.stream().allMatch(ResourceId::isExact));
    return claim.given(allocation);
  }

  /** Whether a prolog setting names a script that may change file modes. One we can't read may. */
  private static boolean setsModes(Host host, String prolog) {
    return CHANGES_MODES.matcher(prolog).find()
        || SCRIPT
            .matcher(prolog)
            .results()
            .anyMatch(
                script ->
                    host.ifReadable(Path.of(script.group()), Excerpt.matching(CHANGES_MODES))
                        .map(text -> CHANGES_MODES.matcher(text).find())
                        .orElse(true));
  }

  /** What a bundle keeps of a prolog setting, which may have any arguments. */
  static String usedOfProlog(String prolog) {
    return Stream.of(SCRIPT, CHANGES_MODES)
        .flatMap(pattern -> pattern.matcher(prolog).results())
        .map(MatchResult::group)
        .collect(Collectors.joining(" "));
  }
}
