package gpuaudit.scheduler.manager;

import gpuaudit.host.Aliases;
import gpuaudit.model.evidence.Cgroups;
import gpuaudit.model.evidence.Manager;
import gpuaudit.model.snapshot.Proc;
import gpuaudit.model.snapshot.RawPath;
import gpuaudit.node.process.Daemon;
import gpuaudit.scheduler.NodeView;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Recognises tasks: by a cgroup that no tenant can have made, or by descent from root's daemon. */
final class Tasks {
  private static final Pattern USER_MANAGER = Pattern.compile(".*/user@(\\d{1,10})\\.service");
  private static final Pattern ENGINES = Pattern.compile("kubepods|\\p{XDigit}{64}");

  /** Starts the whole command line that a bundle keeps of a launcher. */
  private static final String KEPT = "task=";

  /** {@code processes} has the oldest first, which in a container is its init. */
  record Running(Manager.Task task, List<Proc> processes) {
    Proc first() {
      return processes.get(0);
    }
  }

  private final NodeView view;
  private final Set<Integer> claimed;
  private final Set<String> ownLevels;

  /** {@code claimed} are the pids that a scheduler or a record has spoken for. */
  Tasks(NodeView view, Set<Integer> claimed) {
    this.view = view;
    this.claimed = claimed;
    ownLevels = view.processes().cgroupLevels(view.host().auditor().pid());
  }

  List<Running> find() {
    Map<String, Running> found = new LinkedHashMap<>();
    Map<Integer, Manager.Task> inCgroups = new HashMap<>();
    if (view.processes().anyCgroup(Tasks::hasHint)) {
      IdentityHashMap<Map<String, String>, Optional<Manager.Task>> known = new IdentityHashMap<>();
      for (Proc process : view.processes().all()) {
        if (!claimed.contains(process.pid())) {
          known
              .computeIfAbsent(process.cgroups(), this::byCgroup)
              .ifPresent(task -> inCgroups.put(process.pid(), task));
        }
      }
    }
    Map<Integer, Manager.Task> launchers = launchers(inCgroups.keySet());
    Function<Proc, Optional<Manager.Task>> byDescent = view.processes().inheritance(launchers);
    for (Proc process : view.processes().all()) {
      Manager.Task task = inCgroups.get(process.pid());
      if (task == null
          && !claimed.contains(process.pid())
          && !launchers.containsKey(process.pid())) {
        task = byDescent.apply(process).orElse(null);
      }
      if (task != null && !process.isProbe() && process.pid() != view.host().auditor().pid()) {
        String key = task.manager().id() + ":" + task.id();
        found.putIfAbsent(key, new Running(task, new ArrayList<>()));
        Objects.requireNonNull(found.get(key)).processes().add(process);
      }
    }
    return found.values().stream().map(this::settled).toList();
  }

  private static boolean hasHint(String path) {
    for (Manager manager : Manager.ALL) {
      if (path.contains(manager.hint())) {
        return true;
      }
    }
    return false;
  }

  /** The outermost, since whoever is root in a container names the cgroups below it. */
  private Optional<Manager.Task> byCgroup(Map<String, String> cgroups) {
    return cgroups.entrySet().stream()
        .filter(cgroup -> hasHint(cgroup.getValue()))
        .flatMap(cgroup -> byPath(cgroup.getKey(), cgroup.getValue()).stream())
        .min(Comparator.comparing(task -> String.valueOf(task.cgroup()).length()));
  }

  private Optional<Manager.Task> byPath(String controllers, String path) {
    String parent = "/";
    for (String level : Cgroups.levels(path)) {
      Matcher user = USER_MANAGER.matcher(level);
      if (user.matches() && view.users().isOrdinary(Long.parseLong(user.group(1)))) {
        break;
      }
      // The container or the task that we run in is the node.
      if (!ownLevels.contains(level)) {
        Optional<Manager.Task> task = Manager.taskAt(level);
        if (task.isPresent()) {
          return isTheSites(controllers, parent) ? task : Optional.empty();
        }
        if (ENGINES.matcher(level.substring(parent.length())).find()) {
          break;
        }
      }
      parent = level;
    }
    return Optional.empty();
  }

  /** YARN and Flux make their cgroups under service accounts. */
  private boolean isTheSites(String controllers, String cgroup) {
    return view.mounts()
        .directory(controllers, cgroup)
        .flatMap(dir -> view.host().stat(RawPath.toPath(dir)))
        .filter(stat -> !view.users().isOrdinary(stat.mode().uid()))
        .isPresent();
  }

  /** By pid. One whose task is known by its cgroup, or is spoken for, is not asked. */
  private Map<Integer, Manager.Task> launchers(Set<Integer> inCgroups) {
    Map<Integer, Manager.Task> launchers = new HashMap<>();
    for (Manager manager : Manager.ALL) {
      Pattern line = manager.launcher();
      for (Proc process : line == null ? List.<Proc>of() : view.processes().roots()) {
        if (line != null
            && manager.daemons().matcher(process.name()).matches()
            && hasOnlyLooseChildren(process, inCgroups)) {
          Daemon.named(view.host(), process, process.name())
              .flatMap(daemon -> launched(daemon, line))
              .ifPresent(id -> launchers.put(process.pid(), new Manager.Task(manager, id, null)));
        }
      }
    }
    return launchers;
  }

  private boolean hasOnlyLooseChildren(Proc parent, Set<Integer> inCgroups) {
    List<Integer> children =
        view.processes().all().stream()
            .filter(process -> process.parent() == parent.pid())
            .map(Proc::pid)
            .toList();
    return !children.isEmpty()
        && !claimed.contains(parent.pid())
        && children.stream().noneMatch(pid -> claimed.contains(pid) || inCgroups.contains(pid));
  }

  private static Optional<String> launched(Daemon daemon, Pattern line) {
    BiFunction<List<String>, Aliases, List<String>> used =
        (all, aliases) -> idIn(all, line, aliases).map(id -> List.of(KEPT + id)).orElse(List.of());
    return idIn(daemon.arguments("its task", used), line, Aliases.NONE);
  }

  /** The last part of an id is a name that someone chose. */
  private static Optional<String> idIn(List<String> arguments, Pattern line, Aliases aliases) {
    if (arguments.size() == 1 && arguments.get(0).startsWith(KEPT)) {
      return Optional.of(arguments.get(0).substring(KEPT.length()));
    }
    Matcher match = line.matcher(String.join(" ", arguments));
    if (!match.find()) {
      return Optional.empty();
    }
    List<String> parts =
        IntStream.rangeClosed(1, match.groupCount())
            .mapToObj(match::group)
            .filter(Objects::nonNull)
            .collect(Collectors.toCollection(ArrayList::new));
    parts.add(aliases.of(Aliases.Kind.CONTAINER, parts.remove(parts.size() - 1)));
    return Optional.of(String.join(".", parts));
  }

  /** Managers that share a cgroup's shape are told apart by the parent of the first process. */
  private Running settled(Running found) {
    List<Proc> processes =
        found.processes().stream().sorted(Comparator.comparingLong(Proc::startTicks)).toList();
    Manager.Task task = found.task();
    Manager manager =
        view.processes()
            .find(processes.get(0).parent())
            .filter(starter -> starter.realUid() == 0)
            .flatMap(starter -> Manager.ofDaemon(starter.name()))
            .filter(other -> other.cgroup().pattern().equals(task.manager().cgroup().pattern()))
            .orElse(task.manager());
    return new Running(new Manager.Task(manager, task.id(), task.cgroup()), processes);
  }
}
