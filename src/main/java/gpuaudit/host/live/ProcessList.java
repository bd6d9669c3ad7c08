package gpuaudit.host.live;

import gpuaudit.host.Budget;
import gpuaudit.host.Deadline;
import gpuaudit.model.snapshot.Proc;
import gpuaudit.model.snapshot.ProcessTable;
import gpuaudit.text.Errors;
import gpuaudit.text.Words;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Future;

/**
 * Reads the process table. If time runs short the users take turns, so that one user's flood hides
 * no other's work.
 */
final class ProcessList {
  /** Fewer processes than this are read however long that takes. */
  private static final int CROWD = 2000;

  private static final int READERS = 4;

  private ProcessList() {}

  static ProcessTable read(
      Root root, Map<String, String> cgroupRoots, Set<Integer> skipped, Deadline deadline)
      throws IOException {
    Instant boot = boot(root);
    ProcReader reader = new ProcReader(root, cgroupRoots);
    List<Integer> pids = new ArrayList<>(reader.pids());
    pids.removeAll(skipped);

    Deadline inOrder =
        pids.size() < CROWD
            ? deadline.plus(Duration.ofDays(1))
            : Budget.PROCESSES_IN_ORDER.of(deadline);
    Queue<Integer> waiting = new ConcurrentLinkedQueue<>(pids);
    Map<Long, String> failures = new ConcurrentHashMap<>();
    int readers = readersFor(pids.size());
    List<Future<List<Proc>>> helpers = new ArrayList<>();
    for (int i = 1; i < readers; i++) {
      helpers.add(
          deadline.start(
              () -> readUntil(inOrder, waiting, new ProcReader(root, cgroupRoots), failures)));
    }
    List<Proc> processes = readUntil(inOrder, waiting, reader, failures);
    for (Future<List<Proc>> helper : helpers) {
      processes.addAll(deadline.await("reading the process list", helper));
    }

    Map<Long, List<Integer>> late = new HashMap<>();
    for (int pid : waiting) {
      long owner = reader.ownerOf(pid);
      if (owner == 0) {
        readOne(pid, reader, failures).ifPresent(processes::add);
      } else {
        late.computeIfAbsent(owner, uid -> new ArrayList<>()).add(pid);
      }
    }
    for (int turn = 0;
        !late.isEmpty() && (turn < CROWD / late.size() || !deadline.passed());
        turn++) {
      for (Iterator<List<Integer>> users = late.values().iterator(); users.hasNext(); ) {
        List<Integer> own = users.next();
        readOne(own.get(turn), reader, failures).ifPresent(processes::add);
        if (turn + 1 == own.size()) {
          users.remove();
        }
      }
    }
    return new ProcessTable(processes, boot, late.keySet(), failures);
  }

  /** Among how many readers to share so many processes. */
  static int readersFor(int processes) {
    int most = Math.min(READERS, Runtime.getRuntime().availableProcessors());
    return Math.max(1, Math.min(processes / CROWD, most));
  }

  /** Start times are held against the times of files, so a pause between the two clocks matters. */
  private static Instant boot(Root root) throws IOException {
    Instant earliest = Instant.MAX;
    for (int i = 0; i < 3; i++) {
      String uptime = LocalFiles.text(root.resolve(Path.of("/proc/uptime")));
      Instant boot =
          Instant.now()
              .minusMillis((long) (Double.parseDouble(Words.split(uptime, ' ').get(0)) * 1000));
      earliest = boot.isBefore(earliest) ? boot : earliest;
    }
    return earliest;
  }

  private static List<Proc> readUntil(
      Deadline deadline, Queue<Integer> pids, ProcReader reader, Map<Long, String> failures) {
    List<Proc> processes = new ArrayList<>();
    for (Integer pid; !deadline.passed() && (pid = pids.poll()) != null; ) {
      readOne(pid, reader, failures).ifPresent(processes::add);
    }
    return processes;
  }

  /** One that can't be read is put down to its owner, and the others are judged all the same. */
  private static Optional<Proc> readOne(int pid, ProcReader reader, Map<Long, String> failures) {
    try {
      return reader.read(pid);
    } catch (UncheckedIOException e) {
      failures.putIfAbsent(reader.ownerOf(pid), Errors.reason(e));
      return Optional.empty();
    }
  }
}
