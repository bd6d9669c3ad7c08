package gpuaudit.collect;

import gpuaudit.collect.cgroup.MountReader;
import gpuaudit.collect.gpu.Gpus;
import gpuaudit.collect.scheduler.AnswerCache;
import gpuaudit.collect.scheduler.NodeView;
import gpuaudit.collect.scheduler.Scheduler;
import gpuaudit.evidence.Cause;
import gpuaudit.evidence.Inventory;
import gpuaudit.evidence.JobId;
import gpuaudit.evidence.Problem;
import gpuaudit.findings.Settings;
import gpuaudit.host.Budget;
import gpuaudit.host.Deadline;
import gpuaudit.host.Host;
import gpuaudit.snapshot.CgroupMounts;
import gpuaudit.snapshot.ProcessTable;
import gpuaudit.snapshot.SchedulerNames;
import gpuaudit.snapshot.Snapshot;
import gpuaudit.snapshot.Staff;
import gpuaudit.snapshot.Survey;
import gpuaudit.snapshot.Users;
import gpuaudit.text.Errors;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Future;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Takes the snapshot of one pass: processes, cgroup mounts, users, and what each scheduler says.
 */
public final class NodeCollector {
  /** Daemons of systems whose allocations only a declared record can give us. */
  private static final Pattern OTHER_SYSTEMS = Pattern.compile("sbatchd|flux-broker.*");

  private final Host host;
  private final Deadline deadline;
  private final List<Scheduler> schedulers = Schedulers.all();
  private final Future<ProcessTable> processes;
  private @Nullable Inventory withMigUuids;

  /** It starts on the process list at once, leaving out the {@code skipped} pids. */
  public NodeCollector(Host host, Set<Integer> skipped, Deadline deadline) {
    this.host = host;
    this.deadline = deadline;
    processes = deadline.start(() -> host.processes(skipped, Budget.PROCESSES.of(deadline)));
  }

  /** This comes first and apart, since a scan that goes no further still reports it. */
  public Inventory inventory() throws IOException {
    return Gpus.inventory(host, Budget.INVENTORY.of(deadline), false);
  }

  /** {@code doubted} are the jobs about which only a fresh answer will do. */
  public Snapshot snapshot(
      Inventory inventory, Settings.Exempt exempt, AnswerCache answers, Set<JobId> doubted)
      throws IOException {
    ProcessTable table = deadline.await("reading the process list", processes);
    CgroupMounts mounts =
        deadline.call("reading the cgroup mounts", () -> MountReader.read(host, table));
    Future<Staff> staff =
        deadline.start(
            () -> AccountReader.staff(host, exempt, table, mounts, Budget.ACCOUNTS.of(deadline)));
    Users users = AccountReader.users(host, table, Budget.ACCOUNTS.of(deadline));

    Deadline asking = Budget.SCHEDULERS.of(deadline);
    List<SchedulerNames> names = schedulers.stream().map(Scheduler::names).toList();
    NodeView view =
        new NodeView(
            host,
            inventory,
            () -> withMigUuids(inventory, asking),
            table,
            mounts,
            users,
            names,
            answers,
            doubted,
            Budget.WITH_MARGIN.of(asking));
    List<Problem> problems = new ArrayList<>();
    List<Survey> surveys = survey(view, asking, problems);
    return new Snapshot(
        host.now(),
        host.auditor().pid(),
        inventory,
        table,
        mounts,
        users,
        deadline.await("looking up the exempt users", staff),
        names,
        surveys,
        problems);
  }

  /** Lets each scheduler put right what a probe's stay in these directories has upset. */
  public void tidy(Collection<String> entered) {
    host.cleanup()
        .ifPresent(
            cleanup -> schedulers.forEach(scheduler -> scheduler.tidy(cleanup, entered, deadline)));
  }

  private List<Survey> survey(NodeView view, Deadline asking, List<Problem> problems) {
    List<Future<Optional<Survey>>> running =
        schedulers.stream().map(scheduler -> asking.start(() -> scheduler.survey(view))).toList();
    List<Survey> surveys = new ArrayList<>();
    for (Future<Optional<Survey>> each : running) {
      try {
        asking.await("asking a scheduler about its jobs", each).ifPresent(surveys::add);
      } catch (IOException e) {
        problems.add(
            Problem.onNode(
                Cause.SCHEDULER_FAILED,
                "Jobs may have been missed: " + Errors.reason(e) + ".",
                "Check that the scheduler's files and commands answer on this node."));
      }
    }
    if (!problems.isEmpty()) {
      return List.of(); // that scheduler's jobs would look like processes outside every job
    }
    if (surveys.stream().noneMatch(Survey::schedules)) {
      view.processes().all().stream()
          .filter(
              process ->
                  !view.users().isOrdinary(process.realUid())
                      && OTHER_SYSTEMS.matcher(process.name()).matches())
          .findFirst()
          .ifPresent(
              daemon ->
                  problems.add(
                      Problem.onNode(
                          Cause.NO_SCHEDULER,
                          daemon.name() + " runs here, and its allocations can't be read.",
                          "Have a prolog declare each job's GPUs in /run/gpu-audit/allocations.")));
    }
    return surveys;
  }

  private synchronized Inventory withMigUuids(Inventory plain, Deadline asking) {
    if (withMigUuids == null) {
      try {
        withMigUuids = Gpus.inventory(host, Budget.QUESTION.of(asking), true);
      } catch (IOException e) {
        withMigUuids = plain;
      }
    }
    return withMigUuids;
  }
}
