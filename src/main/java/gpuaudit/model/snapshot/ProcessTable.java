package gpuaudit.model.snapshot;

import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.Cgroups;
import gpuaudit.model.evidence.Problem;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Every live process at one moment. */
public final class ProcessTable {
  private static final long MILLIS_PER_TICK = 10; // USER_HZ is 100 on every Linux that has GPUs

  private final Map<Integer, Proc> byPid = new LinkedHashMap<>();
  private final List<Proc> roots;
  private final Set<String> cgroupPaths = new HashSet<>();
  private final Instant boot;
  private final Set<Long> unreadUsers = new HashSet<>();
  private final Map<Long, String> failures;

  public ProcessTable(Collection<Proc> unsorted, Instant boot, Set<Long> unreadUsers) {
    this(unsorted, boot, unreadUsers, Map.of());
  }

  /** {@code late} are the uids with more processes than there was time to read. */
  public ProcessTable(
      Collection<Proc> unsorted, Instant boot, Set<Long> late, Map<Long, String> failures) {
    List<Proc> processes = new ArrayList<>(unsorted);
    processes.sort(Comparator.comparingInt(Proc::pid));
    Map<String, String> last = Map.of();
    for (Proc process : processes) {
      byPid.put(process.pid(), process);
      if (!process.cgroups().equals(last)) {
        last = process.cgroups();
        cgroupPaths.addAll(last.values());
      }
    }
    this.roots = processes.stream().filter(process -> process.realUid() == 0).toList();
    this.boot = boot;
    this.failures = Map.copyOf(failures);
    unreadUsers.addAll(late);
    unreadUsers.addAll(failures.keySet());
  }

  /** By pid. */
  public Collection<Proc> all() {
    return byPid.values();
  }

  /** The uids that have processes which are not here, for lack of time or by a failure. */
  public Set<Long> unreadUsers() {
    return Collections.unmodifiableSet(unreadUsers);
  }

  /** By uid, why one of its processes could not be read. */
  public Map<Long, String> failures() {
    return failures;
  }

  /** For one of {@link #unreadUsers}, who has this name. */
  public Problem whyUnread(long uid, String user) {
    String failure = failures.get(uid);
    return failure == null
        ? Problem.onNode(
            Cause.TOO_MANY_PROCESSES,
            "User " + user + " has more processes than could be read in time.",
            "Limit the processes of a job, or raise --timeout.")
        : Problem.onNode(
            Cause.PARTIAL_VIEW,
            "A process of user " + user + " could not be read: " + failure + ".",
            "Give gpu-audit all of root's capabilities and enough open files, and look for a"
                + " security module's denial in the audit log.");
  }

  public Optional<Proc> find(int pid) {
    return Optional.ofNullable(byPid.get(pid));
  }

  /** Whether its parent is alive, and is such a process. */
  public boolean hasParent(Proc process, Predicate<Proc> such) {
    Proc parent = byPid.get(process.parent());
    return parent != null && such.test(parent);
  }

  /** The parent first. To ask about many processes, use {@link #inheritance}. */
  public List<Proc> ancestors(Proc process) {
    List<Proc> line = new ArrayList<>();
    // The bound guards against a loop, which pids reused while we read could make.
    for (Proc up = byPid.get(process.parent());
        up != null && line.size() < byPid.size();
        up = byPid.get(up.parent())) {
      line.add(up);
    }
    return line;
  }

  /** Those whose real uid is root's. */
  public List<Proc> roots() {
    return roots;
  }

  /** Whether some process is in such a cgroup, in any hierarchy. */
  public boolean anyCgroup(Predicate<String> path) {
    return cgroupPaths.stream().anyMatch(path);
  }

  /** Every group that some process has. */
  public List<Long> groups() {
    return all().stream()
        .map(Proc::credentials)
        .flatMap(who -> Stream.concat(Stream.of(who.gid()), who.groups().stream()))
        .distinct()
        .toList();
  }

  public Instant boot() {
    return boot;
  }

  /**
   * Gives what {@code marks} has, by pid, for a process, or else for its nearest ancestor. It
   * remembers its answers, since a job can make a line of descent as long as it likes.
   */
  public <T> Function<Proc, Optional<T>> inheritance(Map<Integer, T> marks) {
    Map<Integer, Optional<T>> known = new HashMap<>();
    marks.forEach((pid, mark) -> known.put(pid, Optional.of(mark)));
    return process -> {
      List<Integer> line = new ArrayList<>();
      Proc up = marks.isEmpty() ? null : process;
      for (; up != null && !known.containsKey(up.pid()); up = byPid.get(up.parent())) {
        known.put(up.pid(), Optional.empty()); // ends a loop
        line.add(up.pid());
      }
      Optional<T> found =
          up == null ? Optional.empty() : known.getOrDefault(up.pid(), Optional.empty());
      line.forEach(pid -> known.put(pid, found));
      return found;
    };
  }

  public Instant started(Proc process) {
    return boot.plusMillis(process.startTicks() * MILLIS_PER_TICK);
  }

  /** The cgroups that a process is in, and all above them. */
  public Set<String> cgroupLevels(int pid) {
    return find(pid).stream()
        .flatMap(process -> process.cgroups().values().stream())
        .flatMap(path -> Cgroups.levels(path).stream())
        .collect(Collectors.toSet());
  }
}
