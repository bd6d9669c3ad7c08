package gpuaudit.audit;

import gpuaudit.host.Excerpt;
import gpuaudit.host.Host;
import gpuaudit.host.Stat;
import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.Cgroups;
import gpuaudit.model.evidence.Manager;
import gpuaudit.model.evidence.Problem;
import gpuaudit.model.snapshot.Claim;
import gpuaudit.model.snapshot.Proc;
import gpuaudit.model.snapshot.RawPath;
import gpuaudit.model.snapshot.SchedulerState;
import gpuaudit.model.snapshot.WellKnown;
import gpuaudit.scheduler.NodeView;
import gpuaudit.text.Glob;
import gpuaudit.text.Words;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Finds out what the auditor can't see from where it runs. A blind scan looks like an idle node.
 */
public record BlindSpots(NodeView view) {
  /** The kernel gives its first PID namespace this number. */
  private static final String HOSTS_PIDS = "pid:[4026531836]";

  /** Engines and the kubelet mount these files into each container, from a directory of its own. */
  private static final Pattern ENGINES_MOUNT =
      Pattern.compile(
          "(?m)^\\S+ \\S+ \\S+ \\S*(?:\\p{XDigit}{64}|/etc-hosts|/containers/)\\S*"
              + " (/etc/(?:hosts|hostname|resolv\\.conf)|/dev/termination-log|/run/\\.containerenv)"
              + " ");

  private static final Excerpt ENGINES_MOUNTS =
      new Excerpt(
          "an engine's mounts",
          (text, aliases) ->
              ENGINES_MOUNT
                  .matcher(text)
                  .results()
                  .map(mount -> "- - - /containers/ " + mount.group(1) + " \n")
                  .collect(Collectors.joining()));

  /** A cgroup v2 lists a process of another PID namespace as 0. */
  private static final Excerpt UNSEEN =
      new Excerpt(
          "unseen processes", (text, aliases) -> Words.split(text, '\n').contains("0") ? "0" : "");

  private static final String SERVICES = "/system.slice/";
  private static final int MAX_CGROUPS = 2000;

  /** Where a scheduler's daemon runs beside us, we see what it sees, and that is the node. */
  public Optional<Problem> blindSpot(List<SchedulerState> states) throws IOException {
    Host host = view.host();
    if (states.stream().anyMatch(SchedulerState::daemonSeen)) {
      return Optional.empty();
    }
    Optional<Stat> firstRoot = host.stat(Path.of("/proc/1/root"));
    if (firstRoot.isPresent()
        && host.stat(Path.of("/")).filter(firstRoot.get()::isSameFile).isEmpty()) {
      return partial("the host's files, so it can't read the scheduler");
    }
    boolean seesJobs =
        states.stream().flatMap(state -> state.claims().stream()).anyMatch(Claim::isJudged);
    if (seesJobs
        || host.linkTarget(Path.of("/proc/self/ns/pid"))
            .filter(link -> link.toString().equals(HOSTS_PIDS))
            .isPresent()) {
      return Optional.empty();
    }
    Optional<String> unseen = unseenCgroup();
    if (unseen.isPresent()) {
      return partial("the host's processes, such as those in the cgroup " + unseen.get());
    }
    return ENGINES_MOUNT.matcher(host.text(Path.of("/proc/self/mountinfo"), ENGINES_MOUNTS)).find()
        ? partial("the host's processes")
        : Optional.empty();
  }

  /** For a node on which no scheduler was found. */
  public Optional<Problem> unreadScheduler() {
    return view.processes().all().stream()
        .filter(process -> !view.users().isOrdinary(process.realUid()))
        .flatMap(process -> daemonOf(process).stream())
        .findFirst()
        .or(this::managerInAUnit)
        .map(
            daemon ->
                Problem.onNode(
                    Cause.NO_SCHEDULER,
                    daemon + " runs here, and its allocations can't be read.",
                    "If it runs in a container, run gpu-audit there. Otherwise make"
                        + " /run/gpu-audit/allocations at boot, and have a prolog declare each"
                        + " job's GPUs in it."));
  }

  private static Optional<String> daemonOf(Proc process) {
    String name = process.name();
    return Manager.ofDaemon(name)
        .filter(BlindSpots::hidesTasks)
        .map(manager -> manager.title() + "'s " + name)
        .or(() -> Optional.of(name).filter(WellKnown.SCHEDULER_DAEMONS::has));
  }

  /** YARN's daemon is only "java", but root has named its unit. */
  private Optional<String> managerInAUnit() {
    return Manager.ALL.stream()
        .filter(BlindSpots::hidesTasks)
        .filter(manager -> view.processes().anyCgroup(path -> isUnitOf(manager, path)))
        .map(Manager::title)
        .findFirst();
  }

  private static boolean isUnitOf(Manager manager, String path) {
    int end = path.indexOf(".service");
    return path.startsWith(SERVICES)
        && end > 0
        && manager.daemons().matcher(path.substring(SERVICES.length(), end)).matches();
  }

  private static boolean hidesTasks(Manager manager) {
    return manager.sight() == Manager.Sight.SOME_TASKS;
  }

  private static Optional<Problem> partial(String what) {
    return Optional.of(
        Problem.onNode(
            Cause.PARTIAL_VIEW,
            "gpu-audit runs in a container, and can't see " + what + ".",
            "Run it on the host, or in the container of the scheduler's node daemon. A container of"
                + " its own needs the host's PID namespace and privileges: docs/kubernetes.md lists"
                + " them."));
  }

  /** Whoever started our namespace may be in our own cgroup or above it, and is no job. */
  private Optional<String> unseenCgroup() throws IOException {
    int version = view.mounts().top(2).isPresent() ? 2 : 1;
    String top = view.mounts().top(version).orElse(null);
    if (top == null) {
      return Optional.empty();
    }
    Set<String> seen =
        view.processes().all().stream()
            .map(view.mounts()::deciding)
            .flatMap(cgroups -> Stream.ofNullable(cgroups == null ? null : cgroups.in(version)))
            .distinct()
            .flatMap(path -> view.mounts().directory(version, path).stream())
            .flatMap(dir -> Cgroups.levels(dir).stream())
            .collect(Collectors.toSet());
    Deque<Path> waiting = new ArrayDeque<>(List.of(RawPath.toPath(top)));
    for (int count = 0; count < MAX_CGROUPS && !waiting.isEmpty(); count++) {
      Path dir = waiting.remove();
      String encoded = RawPath.encode(dir.toString());
      if (!seen.contains(encoded) && hasUnseenProcess(dir, version)) {
        return Optional.of(encoded.substring(top.length()));
      }
      for (Path entry : view.host().list(dir)) {
        if (!isControlFile(String.valueOf(entry.getFileName()))) {
          waiting.add(entry);
        }
      }
    }
    return Optional.empty();
  }

  /** v1 does not list what we can't see, so there only the name of a job's cgroup tells. */
  private boolean hasUnseenProcess(Path dir, int version) {
    String path = dir.toString();
    return version == 2
        ? Words.split(view.host().ifReadable(dir.resolve("cgroup.procs"), UNSEEN).orElse(""), '\n')
            .contains("0")
        : path.contains("/kubepods")
            || (path.contains("/slurm") && WellKnown.JOB_CGROUPS.has(path));
  }

  /** Each cgroup has dozens, and this saves a stat of each. */
  private static boolean isControlFile(String name) {
    return Glob.any(
        List.of(
            "cgroup.*",
            "cpu.*",
            "cpuset.*",
            "devices.*",
            "dmem.*",
            "hugetlb.*",
            "io.*",
            "irq.*",
            "memory.*",
            "misc.*",
            "pids.*",
            "rdma.*",
            "tasks",
            "notify_on_release",
            "release_agent"),
        name);
  }
}
