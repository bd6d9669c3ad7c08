package gpuaudit.audit.attribute;

import gpuaudit.Nodes;
import gpuaudit.model.evidence.Cgroups;
import gpuaudit.model.evidence.Credentials;
import gpuaudit.model.evidence.Evidence;
import gpuaudit.model.evidence.Job;
import gpuaudit.model.evidence.ProbeMode;
import gpuaudit.model.evidence.Problem;
import gpuaudit.model.settings.Settings;
import gpuaudit.model.snapshot.Account;
import gpuaudit.model.snapshot.CgroupMounts;
import gpuaudit.model.snapshot.Claim;
import gpuaudit.model.snapshot.ExemptAccounts;
import gpuaudit.model.snapshot.OpenNodes;
import gpuaudit.model.snapshot.Probed;
import gpuaudit.model.snapshot.Proc;
import gpuaudit.model.snapshot.ProcessTable;
import gpuaudit.model.snapshot.SchedulerNames;
import gpuaudit.model.snapshot.SchedulerState;
import gpuaudit.model.snapshot.Snapshot;
import gpuaudit.model.snapshot.Users;
import gpuaudit.model.snapshot.Workload;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** A made-up cgroup v2 node, on which Slurm runs until {@link #unscheduled} says otherwise. */
final class TestSnapshot {
  static final long ANA = 4001;
  static final long BO = 4002;
  static final String JOB = "/slurm/job_7";
  static final String CONTAINER = "/docker/" + "ab".repeat(32);
  static final String LOGIN = "/user.slice/user-4001.slice/session-3.scope";
  static final String MANAGER = "/user.slice/user-4001.slice/user@4001.service";

  private static final SchedulerNames SLURM =
      new SchedulerNames(
          "slurm", "Slurm", SchedulerNames.Role.SCHEDULER, Pattern.compile("slurm.*"), null, null);
  private static final SchedulerNames DOCKER =
      SchedulerNames.of("docker", "Docker", SchedulerNames.Role.ENGINE);

  private final Map<Integer, Proc> processes = new LinkedHashMap<>();
  private final Map<Long, Account> accounts = new HashMap<>();
  private final List<Claim> jobs = new ArrayList<>();
  private final List<Claim> containers = new ArrayList<>();
  private final Map<String, List<String>> exempt = new HashMap<>();
  final Set<Long> dynamic = new HashSet<>();
  final Set<Long> admins = new HashSet<>();
  final Set<String> transientUnits = new HashSet<>();
  String lookupFailure;
  Problem missed;
  SchedulerState.Socket socket;
  private boolean scheduled = true;

  TestSnapshot() {
    account(0, "root", "/bin/sh").account(ANA, "ana", "/bin/bash").account(BO, "bo", "");
    child(0, 1, "systemd", 0, "/init.scope").child(1, 2, "java", 0, "/system.slice/audit.service");
  }

  TestSnapshot account(long uid, String name, String shell) {
    accounts.put(uid, new Account(name, uid, uid, "/", shell));
    return this;
  }

  /** The process that a case is about: pid 100, an orphan. */
  TestSnapshot process(long uid, String cgroup) {
    return child(1, 100, "python", uid, cgroup);
  }

  TestSnapshot child(int parent, int pid, String name, long uid, String cgroup) {
    return add(
        new Proc(
            pid,
            pid,
            parent,
            0,
            name,
            pid,
            uid,
            uid == 0,
            new Credentials(uid, uid, List.of()),
            Map.of("", cgroup)));
  }

  TestSnapshot add(Proc process) {
    processes.put(process.pid(), process);
    return this;
  }

  /** Makes a job of all that is in {@link #JOB} so far. */
  TestSnapshot job(Claim.Phase phase) {
    Job job = Job.of(SLURM.job("7"), "ana").under("slurm");
    jobs.add(Claim.of(job, phase, false, Claim.everyOne(within(JOB)), List.of()));
    return this;
  }

  /** With a running job of ana's, whose process is pid 50. */
  TestSnapshot job() {
    return child(1, 50, "bash", ANA, JOB).job(Claim.Phase.ACTIVE);
  }

  TestSnapshot container(long uid, Workload workload) {
    process(uid, CONTAINER);
    return container(workload);
  }

  /** One whose process is root's. */
  TestSnapshot container(String name, int parent, Workload workload) {
    return child(parent, 100, name, 0, CONTAINER).container(workload);
  }

  private TestSnapshot container(Workload workload) {
    Job job = Job.of(DOCKER.job(workload.name()), "root").under("docker");
    Claim claim =
        Claim.of(job, Claim.Phase.ACTIVE, true, Claim.everyOne(within(CONTAINER)), List.of());
    containers.add(
        claim
            .as(workload.inPod() ? Claim.Precedence.FIRM : Claim.Precedence.GUEST)
            .running(workload));
    return this;
  }

  TestSnapshot exempt(String key, String entry) {
    exempt.put(key, List.of(entry));
    return this;
  }

  TestSnapshot unscheduled() {
    scheduled = false;
    return this;
  }

  TestSnapshot with(Consumer<TestSnapshot> change) {
    change.accept(this);
    return this;
  }

  private List<Proc> within(String cgroup) {
    return processes.values().stream().filter(process -> process.isWithin(cgroup)).toList();
  }

  private List<String> exempt(String key) {
    return exempt.getOrDefault(key, List.of());
  }

  private Set<Long> exemptIds(String key) {
    return exempt(key).stream().map(Long::valueOf).collect(Collectors.toSet());
  }

  Attribution attribution(Scope scope) {
    Settings.Exempt config =
        new Settings.Exempt(
            exempt("users"),
            exempt("groups"),
            exempt("cgroups"),
            exempt("units"),
            exempt("containers"),
            exempt("pods"));
    List<SchedulerState> states =
        new ArrayList<>(
            List.of(
                new SchedulerState(
                    DOCKER.facts(null), containers, List.of(), List.of(), true, socket)));
    if (scheduled) {
      states.add(0, new SchedulerState(SLURM.facts(null), jobs, List.of(), List.of(), true, null));
    }
    Snapshot snapshot =
        new Snapshot(
            Instant.EPOCH,
            2,
            Nodes.inventory(0, 0),
            new ProcessTable(processes.values(), Instant.EPOCH, Set.of()),
            new CgroupMounts(
                List.of(new CgroupMounts.Mount("/", "/sys/fs/cgroup", true, List.of(), null)),
                processes.get(2)),
            new Users(accounts, 1000, dynamic, lookupFailure),
            new ExemptAccounts(
                config,
                exemptIds("users"),
                exemptIds("groups"),
                config.cgroups(),
                admins,
                List.of(),
                null),
            transientUnits,
            List.of(SLURM, DOCKER),
            states,
            missed,
            List.of());
    return Attribution.of(
        snapshot,
        scope,
        path -> Optional.of(new Cgroups(null, path)).filter(cgroups -> path.equals("/empty")));
  }

  Evidence evidence() {
    Attribution attribution = attribution(Scope.NODE);
    return attribution.evidence(
        ProbeMode.NONE,
        ProbePlan.of(attribution),
        new Probed(List.of(), List.of(), new OpenNodes(Map.of(), null)),
        Map.of(),
        null);
  }

  Set<Integer> pids() {
    return processes.keySet();
  }
}
