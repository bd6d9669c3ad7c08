package gpuaudit.host.live;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import gpuaudit.evidence.Credentials;
import gpuaudit.host.ProcessFeed;
import gpuaudit.snapshot.Proc;
import gpuaudit.snapshot.RawPath;
import gpuaudit.text.Words;
import java.io.File;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * Reads processes from /proc. It reads only stat, status and cgroup, none of which takes a
 * process's memory lock, so a job that is stuck can't block it and is not slowed by it. Many
 * processes share one buffer, and the few distinct cgroup maps and credentials.
 */
final class ProcReader implements ProcessFeed {
  private static final int KERNEL_THREAD = 0x00200000;
  private static final int EXITING = 0x4;

  private final Map<String, Map<String, String>> cgroups = new HashMap<>();
  private final Map<List<Object>, Credentials> credentials = new HashMap<>();
  private final String proc;
  private final Map<String, String> cgroupRoots;
  private byte[] buffer = new byte[4096];

  ProcReader(Root root) {
    this(root, Map.of());
  }

  /** {@code cgroupRoots} are those of {@link Entrance}, in a cgroup namespace below the node's. */
  ProcReader(Root root, Map<String, String> cgroupRoots) {
    this.cgroupRoots = cgroupRoots;
    proc = root.resolve(Path.of("/proc")) + "/";
  }

  @Override
  public List<Integer> pids() {
    return numbersIn(proc);
  }

  /** Root, if the process has gone. */
  long ownerOf(int pid) {
    return LocalFiles.stat(Path.of(proc + pid)).map(stat -> stat.mode().uid()).orElse(0L);
  }

  @Override
  public Optional<Proc> read(int pid) {
    return read(pid, pid);
  }

  private static List<Integer> numbersIn(String dir) {
    String[] names = new File(dir).list();
    return Arrays.stream(names == null ? new String[0] : names)
        .filter(name -> Character.isDigit(name.charAt(0)))
        .map(Integer::valueOf)
        .toList();
  }

  private Optional<Proc> read(int pid, int tid) {
    String stat = file(tid, "stat");
    int close = stat.lastIndexOf(')');
    if (close < 0) {
      return Optional.empty();
    }
    // Counted from the state, which is field 3 in proc(5). The name may hold anything.
    List<String> fields = List.of(stat.substring(close + 2).split(" ", 21));
    long flags = Long.parseLong(fields.get(6));
    if ((flags & KERNEL_THREAD) != 0) {
      return Optional.empty();
    }
    if ((flags & EXITING) != 0) {
      return tid == pid ? throughAnotherThread(pid) : Optional.empty();
    }
    String status = file(tid, "status");
    List<Long> uids = numbers(status, "\nUid:");
    List<Long> gids = numbers(status, "\nGid:");
    String cgroup = file(tid, "cgroup");
    if (uids.size() < 4 || gids.size() < 4 || (cgroup.isEmpty() && file(tid, "stat").isEmpty())) {
      return Optional.empty();
    }
    String name =
        new String(stat.substring(stat.indexOf('(') + 1, close).getBytes(ISO_8859_1), UTF_8);
    Credentials ids = new Credentials(uids.get(3), gids.get(3), numbers(status, "\nGroups:"));
    return Optional.of(
        new Proc(
            pid,
            tid,
            Integer.parseInt(fields.get(1)),
            Integer.parseInt(fields.get(3)),
            name,
            Long.parseLong(fields.get(19)),
            uids.get(0),
            uids.get(0) == 0 || uids.get(1) == 0,
            credentials.computeIfAbsent(List.of(ids.uid(), ids.gid(), ids.groups()), key -> ids),
            cgroups.computeIfAbsent(cgroup, this::cgroupsOnNode)));
  }

  /** A process whose first thread has exited looks like a zombie while the others work on. */
  private Optional<Proc> throughAnotherThread(int pid) {
    return numbersIn(proc + pid + "/task").stream()
        .filter(tid -> tid != pid)
        .flatMap(tid -> read(pid, tid).stream())
        .findFirst();
  }

  /** One character per byte; empty if the file can't be read. */
  private String file(int tid, String name) {
    try (InputStream in = new FileInputStream(proc + tid + "/" + name)) {
      int length = in.read(buffer);
      // The kernel gives all of such a file at once, if it fits.
      while (length == buffer.length) {
        buffer = Arrays.copyOf(buffer, 2 * length);
        length += in.readNBytes(buffer, length, length);
      }
      return new String(buffer, 0, Math.max(0, length), ISO_8859_1);
    } catch (IOException gone) {
      return "";
    }
  }

  private static List<Long> numbers(String status, String label) {
    int start = status.indexOf(label);
    if (start < 0) {
      return List.of();
    }
    String line = status.substring(start + label.length(), status.indexOf('\n', start + 1));
    List<Long> numbers = new ArrayList<>();
    for (String word : Words.split(line.replace('\t', ' '), ' ')) {
      numbers.add(Long.valueOf(word));
    }
    return List.copyOf(numbers);
  }

  private Map<String, String> cgroupsOnNode(String text) {
    Map<String, String> seen = parseCgroups(text);
    if (cgroupRoots.isEmpty()) {
      return seen;
    }
    Map<String, String> paths = new LinkedHashMap<>(seen);
    paths.replaceAll(
        (hierarchy, path) ->
            Path.of(cgroupRoots.getOrDefault(hierarchy, "/"), path).normalize().toString());
    return Collections.unmodifiableMap(paths);
  }

  static Map<String, String> parseCgroups(String text) {
    Map<String, String> paths = new LinkedHashMap<>();
    for (String line : Words.split(text, '\n')) {
      int first = line.indexOf(':');
      int second = line.indexOf(':', first + 1); // the path may hold more
      if (second >= 0) {
        paths.put(
            line.substring(first + 1, second), RawPath.encodeBytes(line.substring(second + 1)));
      }
    }
    return Collections.unmodifiableMap(paths);
  }
}
