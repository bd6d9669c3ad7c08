package gpuaudit.scheduler.manager;

import gpuaudit.model.evidence.Allocation;
import gpuaudit.model.evidence.Cgroups;
import gpuaudit.model.evidence.Diagnosis;
import gpuaudit.model.evidence.Job;
import gpuaudit.model.evidence.Manager;
import gpuaudit.model.evidence.Problem;
import gpuaudit.model.evidence.SchedulerFacts;
import gpuaudit.model.settings.Settings;
import gpuaudit.model.snapshot.Claim;
import gpuaudit.model.snapshot.ExemptAccounts;
import gpuaudit.model.snapshot.Proc;
import gpuaudit.model.snapshot.SchedulerNames;
import gpuaudit.model.snapshot.SchedulerState;
import gpuaudit.node.cgroup.UnitDenials;
import gpuaudit.scheduler.JobVariables;
import gpuaudit.scheduler.NodeView;
import gpuaudit.scheduler.container.Container;
import gpuaudit.text.Errors;
import gpuaudit.text.Glob;
import gpuaudit.text.Words;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Reads the tasks that no scheduler and no record has spoken for. A system container was given what
 * is in its /dev. What any other task was given is unknown.
 */
public final class Managers {
  /** Those of the managers that set any. */
  public static final List<JobVariables> VARIABLES =
      List.of(
          JobVariables.of("lsf", "LSB_JOBID", "LSB_JOBID", "CUDA_VISIBLE_DEVICES_ORIG"),
          JobVariables.of("flux", "FLUX_JOB_ID", "FLUX_JOB_ID"));

  private final NodeView view;
  private final ExemptAccounts exempt;
  private final boolean scheduled;
  private final Set<Integer> claimed;

  /** {@code scheduling} are the states of the schedulers and the records that are present. */
  public Managers(NodeView view, ExemptAccounts exempt, List<SchedulerState> scheduling) {
    this.view = view;
    this.exempt = exempt;
    scheduled = !scheduling.isEmpty();
    claimed =
        scheduling.stream()
            .flatMap(state -> state.claims().stream())
            .flatMap(Claim::processes)
            .map(Proc::pid)
            .collect(Collectors.toSet());
  }

  /** One for each manager that has such a task. */
  public List<SchedulerState> states() {
    try {
      List<Tasks.Running> tasks =
          new Tasks(view, claimed).find().stream().filter(this::isAJob).toList();
      List<SchedulerState> states = new ArrayList<>();
      for (Manager manager : Manager.ALL) {
        List<Tasks.Running> own =
            tasks.stream().filter(each -> each.task().manager().id().equals(manager.id())).toList();
        if (!own.isEmpty()) {
          states.add(state(manager, own));
        }
      }
      return states;
    } catch (UncheckedIOException e) {
      if (!isReplay()) {
        throw e;
      }
      // The bundle is older than these questions. Its cgroups still show the tasks.
      return List.of();
    }
  }

  private boolean isReplay() {
    return view.host().cleanup().isEmpty();
  }

  /**
   * Beside a scheduler a manager often runs the site's own services. So a task whose cgroup shows
   * what it is stays out of the jobs there, and is judged as unattributed.
   */
  private boolean isAJob(Tasks.Running running) {
    String cgroup = running.task().cgroup();
    return !isExempt(running)
        && (!scheduled
            || running.task().manager().setup() != null
            || cgroup == null
            || cgroup.contains("/user@"));
  }

  /** Only by a cgroup or a unit that the task did not name itself. */
  private boolean isExempt(Tasks.Running running) {
    String cgroup = running.task().cgroup();
    return (cgroup == null ? running.first().cgroups().values().stream() : Stream.of(cgroup))
        .flatMap(path -> Cgroups.levels(path).stream())
        .takeWhile(level -> !level.contains("/user@") || cgroup != null)
        .anyMatch(level -> Glob.any(exempt.cgroups(), level) || isExemptUnit(level));
  }

  private boolean isExemptUnit(String level) {
    String name = level.substring(level.lastIndexOf('/') + 1);
    String stem = name.replaceFirst("\\.(service|scope)$", "");
    List<String> units = exempt.listed().units();
    return !stem.equals(name) && (Glob.any(units, name) || Glob.any(units, stem));
  }

  private SchedulerState state(Manager manager, List<Tasks.Running> tasks) {
    List<Claim> claims = new ArrayList<>();
    List<Diagnosis> diagnoses = new ArrayList<>();
    List<Problem> problems = new ArrayList<>();
    Map<String, List<String>> sealed = new TreeMap<>();
    Manager.Setup setup = manager.setup();
    for (Tasks.Running running : tasks) {
      if (setup == null) {
        String why = "it is a task of " + manager.title() + ", whose allocations can't be read";
        claims.add(unallocated(running, why, problems));
        continue;
      }
      try {
        SystemContainer container = new SystemContainer(running, setup, view);
        Claim claim = container.claim(job(running, running.first().realUid()), scheduled);
        diagnoses.addAll(container.diagnoses(claim.job().id()));
        sealed.putAll(container.sealed());
        claims.add(claim);
      } catch (IOException | UncheckedIOException e) {
        if (e instanceof UncheckedIOException unanswered && isReplay()) {
          throw unanswered;
        }
        if (view.host().isRunning(running.first().pid())) {
          String why = "it is a container of " + manager.title() + ", and " + Errors.reason(e);
          claims.add(unallocated(running, why, problems));
        }
      }
    }
    SchedulerFacts facts = SchedulerNames.of(manager).facts(null).sealing(sealed);
    SchedulerState state = new SchedulerState(facts, claims, diagnoses, problems, false, null);
    return setup == null
        ? state
        : UnitDenials.explained(state, view.host(), view.inventory(), view.mounts());
  }

  private Job job(Tasks.Running running, long owner) {
    SchedulerNames names = SchedulerNames.of(running.task().manager());
    return Job.of(names.job(running.task().id()), view.userName(owner));
  }

  /**
   * Where nothing else hands out GPUs, a task that can open none may be locked out of its own.
   * Beside a scheduler or records it is taken to have been given none, unless it can open one.
   */
  private Claim unallocated(Tasks.Running running, String why, List<Problem> problems) {
    List<Claim.Member> members = Claim.everyOne(running.processes());
    long owner = Claim.apparentOwner(members);
    Job job = job(running, owner);
    String fix = fix(running);
    if (scheduled) {
      job =
          job.given(
              Allocation.of("no record", List.of()).withSharedNodesIf(false).inDoubt(why, fix));
    } else {
      problems.add(Problem.noAllocation(job, why, fix));
    }
    return Claim.of(job, Claim.Phase.ACTIVE, owner == 0, members, List.of());
  }

  private static String fix(Tasks.Running running) {
    Optional<String> exemption =
        Optional.ofNullable(running.task().lastingCgroup())
            .map(cgroup -> Settings.Exempt.line("cgroups", cgroup))
            .or(
                () ->
                    Container.servicesOf(running.first())
                        .findFirst()
                        .map(unit -> Settings.Exempt.line("units", unit)));
    return Words.sentences(
        running.task().manager().advice(), exemption.map(Settings.Exempt::advice).orElse(""));
  }
}
