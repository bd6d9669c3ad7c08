package gpuaudit.host;

import gpuaudit.model.Words;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Future;
import java.util.function.Function;

/** Every live process at one moment. */
public final class ProcessTable {
  private static final long MILLIS_PER_TICK = 10; // USER_HZ is 100 on every Linux that has GPUs

  /** Fewer processes than this are read however long that takes. */
  private static final int CROWD = 2000;

  private static final int READERS = 4;

  private final Map<Integer, Proc> byPid = new LinkedHashMap<>();
  private final List<Proc> roots;
  private final Instant boot;
  private final Set<Long> unreadUsers;

  private ProcessTable(List<Proc> processes, Instant boot, Set<Long> unreadUsers) {
    processes.sort(Comparator.comparingInt(Proc::pid));
    processes.forEach(process -> byPid.put(process.pid(), process));
    this.roots = processes.stream().filter(process -> process.realUid() == 0).toList();
    this.boot = boot;
    this.unreadUsers = unreadUsers;
  }

  public static ProcessTable read(Deadline deadline) throws IOException {
    return readExcept(Set.of(), deadline);
  }

  /** If time runs short the users take turns, so that one user's flood hides no other's work. */
  public static ProcessTable readExcept(Set<Integer> skipped, Deadline deadline)
      throws IOException {
    String uptime = Words.split(HostFiles.text(Path.of("/proc/uptime")), ' ').get(0);
    Instant boot = Instant.now().minusMillis((long) (Double.parseDouble(uptime) * 1000));
    List<Integer> pids = new ArrayList<>(ProcReader.numbersIn("/proc"));
    pids.removeAll(skipped);
    Deadline inOrder = pids.size() < CROWD ? Deadline.in(Duration.ofDays(1)) : deadline.share(0.7);
    Queue<Integer> waiting = new ConcurrentLinkedQueue<>(pids);
    List<Future<List<Proc>>> helpers = new ArrayList<>();
    for (int i = 1;
        i
            < Math.min(
                pids.size() / CROWD, Math.min(READERS, Runtime.getRuntime().availableProcessors()));
        i++) {
      helpers.add(Deadline.start(() -> readUntil(inOrder, waiting)));
    }
    List<Proc> processes = readUntil(inOrder, waiting);
    for (Future<List<Proc>> helper : helpers) {
      processes.addAll(deadline.await("reading the process list", helper));
    }

    ProcReader reader = new ProcReader();
    Map<Long, List<Integer>> late = new HashMap<>();
    for (int pid : waiting) {
      long owner = ownerOf(pid);
      if (owner == 0) {
        reader.read(pid, pid).ifPresent(processes::add);
      } else {
        late.computeIfAbsent(owner, uid -> new ArrayList<>()).add(pid);
      }
    }
    for (int turn = 0;
        !late.isEmpty() && (turn < CROWD / late.size() || !deadline.passed());
        turn++) {
      for (Iterator<List<Integer>> users = late.values().iterator(); users.hasNext(); ) {
        List<Integer> own = users.next();
        reader.read(own.get(turn), own.get(turn)).ifPresent(processes::add);
        if (turn + 1 == own.size()) {
          users.remove();
        }
      }
    }
    return new ProcessTable(processes, boot, Set.copyOf(late.keySet()));
  }

  /** Nothing if the process has ended, is ending or is a kernel thread. */
  public static Optional<Proc> read(int pid) {
    return new ProcReader().read(pid, pid);
  }

  private static List<Proc> readUntil(Deadline deadline, Queue<Integer> pids) {
    ProcReader reader = new ProcReader();
    List<Proc> processes = new ArrayList<>();
    for (Integer pid; !deadline.passed() && (pid = pids.poll()) != null; ) {
      reader.read(pid, pid).ifPresent(processes::add);
    }
    return processes;
  }

  private static long ownerOf(int pid) {
    return Stat.of(Path.of("/proc/" + pid)).map(stat -> stat.mode().uid()).orElse(0L);
  }

  /** By pid. */
  public Collection<Proc> all() {
    return byPid.values();
  }

  /** The uids that have more processes than there was time to read. */
  public Set<Long> unreadUsers() {
    return unreadUsers;
  }

  public Optional<Proc> find(int pid) {
    return Optional.ofNullable(byPid.get(pid));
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

  /** The oldest of root's processes of this name. The others are its short-lived forks. */
  public Optional<Proc> daemon(String name) {
    return roots.stream()
        .filter(process -> process.isRootDaemon(name))
        .min(Comparator.comparing(Proc::startTicks));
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
}
