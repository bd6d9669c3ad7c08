package gpuaudit.audit;

import gpuaudit.host.AnswerCache;
import gpuaudit.host.Budget;
import gpuaudit.host.Deadline;
import gpuaudit.host.Host;
import gpuaudit.host.InternalFault;
import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.Inventory;
import gpuaudit.model.evidence.JobId;
import gpuaudit.model.evidence.Problem;
import gpuaudit.model.settings.Settings;
import gpuaudit.model.snapshot.CgroupMounts;
import gpuaudit.model.snapshot.ExemptAccounts;
import gpuaudit.model.snapshot.ProcessTable;
import gpuaudit.model.snapshot.SchedulerNames;
import gpuaudit.model.snapshot.SchedulerState;
import gpuaudit.model.snapshot.Snapshot;
import gpuaudit.model.snapshot.Users;
import gpuaudit.node.cgroup.MountReader;
import gpuaudit.node.cgroup.UnitDenials;
import gpuaudit.node.gpu.Gpus;
import gpuaudit.node.gpu.MigQuery;
import gpuaudit.node.gpu.NodeHistory;
import gpuaudit.node.process.AccountReader;
import gpuaudit.scheduler.NodeView;
import gpuaudit.scheduler.Scheduler;
import gpuaudit.scheduler.manager.Managers;
import gpuaudit.text.Errors;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Future;
import java.util.stream.Collectors;

/**
 * Takes the snapshot of one pass: processes, cgroup mounts, users, and what each scheduler says.
 */
public final class NodeCollector {
  private static final Path TRANSIENT_UNITS = Path.of("/run/systemd/transient");

  private final Host host;
  private final Deadline deadline;
  private final List<Scheduler> schedulers = Schedulers.all();
  private final Future<ProcessTable> processes;
  private final MigQuery mig;

  public NodeCollector(Host host, Set<Integer> skipped, Deadline deadline) {
    this(host, skipped, new MigQuery(), deadline);
  }

  /** It starts on the process list at once, leaving out the {@code skipped} pids. */
  public NodeCollector(Host host, Set<Integer> skipped, MigQuery mig, Deadline deadline) {
    this.mig = mig;
    this.host = host;
    this.deadline = deadline;
    processes = deadline.start(() -> host.processes(skipped, Budget.PROCESSES.of(deadline)));
  }

  /** This comes first and apart, since a scan that goes no further still reports it. */
  public Inventory inventory() throws IOException {
    return mig.withoutEmptyCards(Gpus.inventory(host, Budget.INVENTORY.of(deadline)));
  }

  /** {@link NodeView} says what the last two are. */
  public Snapshot snapshot(
      Inventory inventory,
      Settings.Exempt exempt,
      AnswerCache answers,
      Set<JobId> doubted,
      boolean everyAllocation)
      throws IOException {
    ProcessTable table = deadline.await("reading the process list", processes);
    CgroupMounts mounts =
        deadline.call("reading the cgroup mounts", () -> MountReader.read(host, table));
    AccountReader accounts = new AccountReader(host, table, exempt, deadline);
    Users users = accounts.users();
    Set<String> transientUnits =
        host.list(TRANSIENT_UNITS).stream()
            .map(file -> String.valueOf(file.getFileName()))
            .collect(Collectors.toSet());

    Deadline asking = Budget.SCHEDULERS.of(deadline);
    List<SchedulerNames> names = Schedulers.names();
    NodeView view =
        new NodeView(
            host,
            inventory,
            () -> mig.named(host, inventory, table, Budget.NVIDIA_SMI.of(asking)),
            table,
            mounts,
            users,
            names,
            answers,
            doubted,
            everyAllocation,
            Budget.WITH_MARGIN.of(asking));
    List<Future<Optional<SchedulerState>>> running =
        schedulers.stream().map(scheduler -> asking.start(() -> scheduler.read(view))).toList();
    List<SchedulerState> states = new ArrayList<>();
    List<SchedulerState> engines = new ArrayList<>();
    List<Problem> problems = new ArrayList<>(mig.doubt().stream().toList());
    Problem missed = null;
    for (int i = 0; i < running.size(); i++) {
      SchedulerNames scheduler = names.get(i);
      try {
        asking
            .await("asking about its jobs", running.get(i))
            .map(found -> NodeHistory.explained(found, inventory, table))
            .map(found -> UnitDenials.explained(found, host, inventory, mounts))
            .ifPresent((scheduler.schedules() ? states : engines)::add);
      } catch (IOException e) {
        // The others' jobs are judged all the same.
        Problem problem = failure("Jobs of " + scheduler.title(), e);
        problems.add(problem);
        missed = scheduler.schedules() ? problem : missed;
      }
    }
    boolean scheduled = !states.isEmpty();
    ExemptAccounts exemptAccounts = accounts.exempt(users, mounts);
    // After the schedulers, which speak for what they can, and before the engines, since a task may
    // run a container.
    Managers managers = new Managers(view, exemptAccounts, states);
    try {
      states.addAll(Budget.QUESTION.of(deadline).call("looking for them", managers::states));
    } catch (IOException e) {
      problems.add(failure("Tasks and system containers", e));
    }
    states.addAll(engines);
    if (missed == null) {
      blindSpot(new BlindSpots(view), states, scheduled).ifPresent(problems::add);
    }
    return new Snapshot(
        host.now(),
        host.auditor().pid(),
        mig.withKnownNames(inventory),
        table,
        mounts,
        users,
        exemptAccounts,
        transientUnits,
        names,
        states,
        missed,
        problems);
  }

  private static Problem failure(String what, IOException e) {
    return e instanceof InternalFault fault
        ? fault.problem()
        : Problem.onNode(
            Cause.SCHEDULER_FAILED,
            what + " may have been missed: " + Errors.reason(e) + ".",
            "Check that its files and commands answer on this node.");
  }

  private Optional<Problem> blindSpot(
      BlindSpots blindSpots, List<SchedulerState> states, boolean scheduled) {
    try {
      return Budget.QUESTION
          .of(deadline)
          .call(
              "checking what can be seen",
              () ->
                  blindSpots
                      .blindSpot(states)
                      .or(() -> scheduled ? Optional.empty() : blindSpots.unreadScheduler()));
    } catch (IOException e) {
      return Optional.of(
          e instanceof InternalFault fault
              ? fault.problem()
              : Problem.onNode(
                  Cause.PARTIAL_VIEW,
                  "Whether gpu-audit sees the whole node is unknown: " + Errors.reason(e) + ".",
                  "Run it on the host, or raise --timeout."));
    }
  }

  /** Lets each scheduler put right what a probe's stay in these directories has upset. */
  public void tidy(Collection<String> entered) {
    host.cleanup()
        .ifPresent(
            cleanup -> schedulers.forEach(scheduler -> scheduler.tidy(cleanup, entered, deadline)));
  }
}
