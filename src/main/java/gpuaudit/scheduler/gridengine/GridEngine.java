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
import gpuaudit.model.snapshot.Claim;
import gpuaudit.model.snapshot.Proc;
import gpuaudit.model.snapshot.SchedulerNames;
import gpuaudit.model.snapshot.SchedulerState;
import gpuaudit.node.process.Daemon;
import gpuaudit.scheduler.GpuNames;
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
  public Optional<SchedulerState> survey(NodeView view) {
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
    Map<JobId, List<ResourceId>> started = new HashMap<>();
    Function<Proc, Optional<String>> scopes = TaskProcesses.scopes(view);
    List<Claim> claims =
        tasks.stream()
            .map(
                task ->
                    claim(
                        task,
                        TaskProcesses.of(task, scopes, view),
                        qmaster,
                        modes,
                        started,
                        problems))
            .toList();
    Set<ResourceId> shared = shared(started.values(), qmaster, problems);
    claims =
        claims.stream()
            .map(claim -> withGrants(claim, started.get(claim.job().id()), shared, view))
            .toList();
    List<Diagnosis> diagnoses = List.of();
    try {
      // With every node closed, it makes no difference what closes them.
      List<String> prologs =
          !modes.anyOpen()
              ? List.of()
              : tasks.isEmpty()
                  ? qmaster.prologs()
                  : tasks.stream().map(task -> task.config().getOrDefault("prolog", "")).toList();
      boolean mapped = modes.anyOpen() && !qmaster.gpuMaps().isEmpty();
      // A prolog can give nothing to jobs that have no group.
      boolean setsModes =
          modes.marking() == Marking.GROUPS
              && prologs.stream().anyMatch(prolog -> setsModes(view.host(), prolog));
      diagnoses =
          !mapped
              ? modes.diagnoses(setsModes)
              : modes.diagnosesWithMap(
                  setsModes,
                  qmaster.confines(),
                  claims.stream().map(claim -> claim.job().id()).toList());
    } catch (IOException e) {
      problems.add(
          Problem.onNode(
              Cause.SCHEDULER_FAILED,
              "The GPUs are open to all, and Grid Engine could not be asked what closes them: "
                  + Errors.reason(e)
                  + ".",
              "Check that qconf answers on this node."));
    }
    return Optional.of(
        new SchedulerState(
            NAMES.facts(qmaster.version().orElse(null)),
            claims,
            Stream.concat(diagnoses.stream(), Stream.of(FOR_CONTAINERS)).toList(),
            problems,
            true,
            null));
  }

  /** A task that holds ids of an RSMAP is added to {@code grants}, and has no allocation yet. */
  private static Claim claim(
      SpooledTask task,
      TaskProcesses processes,
      Qmaster qmaster,
      Modes modes,
      Map<JobId, List<ResourceId>> started,
      List<Problem> problems) {
    JobId id = NAMES.job(task.id());
    String owner = task.owner();
    Function<@Nullable Allocation, Job> job =
        given -> Job.of(id, owner).named(task.config().getOrDefault("job_name", "")).given(given);
    Function<Job, Claim> claim = found -> processes.claim(found, owner.equals("root"));
    if (processes.isStuck()) {
      problems.add(
          Problem.of(
              Cause.STATE_UNKNOWN,
              id,
              String.format(
                  "Whether %s is running is unknown: it has seemed to be in its %s for over %s"
                      + " minutes.",
                  job.apply(null).title(),
                  task.started() ? "epilog" : "prolog",
                  TaskProcesses.FOR_A_SCRIPT.toMinutes()),
              "Look at the end of the trace file in its spool directory."));
      return claim.apply(job.apply(null));
    }
    try {
      List<String> maps = qmaster.gpuMaps();
      if (!maps.isEmpty()) {
        started.put(id, qmaster.granted(task.id(), task.shepherds().get(0).identity(), maps));
        return claim.apply(job.apply(null));
      }
    } catch (IOException e) {
      problems.add(
          Problem.noAllocation(
              job.apply(null),
              Errors.reason(e),
              "Check that `qstat -j` answers on this node, and gives this node's own name."));
      return claim.apply(job.apply(null)).as(Claim.Precedence.PROVISIONAL);
    }
    Job byGroup = job.apply(modes.allocation(task.groups()).orElse(null));
    if (byGroup.allocation() == null) {
      problems.add(
          Problem.of(
              Cause.NOTHING_ALLOCATES,
              id,
              "Nothing says which GPUs "
                  + byGroup.title()
                  + " was given"
                  + (modes.anyOpen()
                      ? ", and the nodes are open to all."
                      : ", and it has no group."),
              (modes.marking() == Marking.GROUPS
                      ? "Have a prolog give each job its GPUs by group"
                      : "Give out the GPUs with an RSMAP that has gpu in its name")
                  + ", or declare them in /run/gpu-audit/allocations."));
    }
    return claim.apply(byGroup).as(Claim.Precedence.PROVISIONAL);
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
      Claim claim, @Nullable List<ResourceId> started, Set<ResourceId> shared, NodeView view) {
    if (started == null) {
      return claim;
    }
    Function<ResourceId, List<Gpu>> named = grant -> GpuNames.named(grant.gpuName(), null, view);
    Allocation exact =
        GpuNames.allocation(
            "qstat: resource_map "
                + started.stream().map(ResourceId::label).collect(Collectors.joining(" ")),
            started.stream().distinct().map(named).toList(),
            false,
            true);
    Allocation allocation =
        Allocation.of(exact.source(), exact.gpus())
            .counting(exact.count())
            .sharing(
                started.stream()
                    .filter(shared::contains)
                    .flatMap(named.andThen(List::stream))
                    .map(Gpu::id)
                    .distinct()
                    .toList())
            .inferredIf(exact.inferred() || !started.stream().allMatch(ResourceId::isExact));
    return claim.with(claim.job().given(allocation), claim.members());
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
