package gpuaudit.host.live;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import gpuaudit.host.ProcessFeed;
import gpuaudit.model.evidence.Credentials;
import gpuaudit.model.snapshot.Proc;
import gpuaudit.model.snapshot.RawPath;
import gpuaudit.text.Errors;
import gpuaudit.text.Words;
import java.io.File;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Reads processes from /proc. It reads only stat, status and cgroup, none of which takes a
 * process's memory lock, so a job that is stuck can't block it and is not slowed by it. Many
 * processes share one buffer, and the few distinct cgroup maps and credentials.
 */
final class ProcReader implements ProcessFeed {
  private static final int KERNEL_THREAD = 0x00200000;
  private static final int EXITING = 0x4;

  private record Ids(long realUid, boolean privileged, Credentials credentials) {}

  private final Map<String, Map<String, String>> cgroups = new HashMap<>();
  private final Map<String, Ids> idsByLines = new HashMap<>();
  private final String proc;
  private final Map<String, String> cgroupRoots;
  private byte[] buffer = new byte[4096];

  ProcReader(Root root) {
    this(root, Map.of());
  }

  /** {@code cgroupRoots} are those of {@link HostRoot}, in a cgroup namespace below the node's. */
  ProcReader(Root root, Map<String, String> cgroupRoots) {
    this.cgroupRoots = cgroupRoots;
    proc = root.resolve(Path.of("/proc")) + "/";
  }

  @Override
  public List<Integer> pids() {
    return numbersIn(proc);
  }

  /** Root, if that can't be told. */
  long ownerOf(int pid) {
    return LocalFiles.stat(Path.of(proc + pid)).map(stat -> stat.mode().uid()).orElse(0L);
  }

  @Override
  public Optional<Proc> read(int pid) {
    return read(pid, pid);
  }

  /** False only if the process is known to have ended, or to be another than the one meant. */
  boolean mayRun(int pid, Predicate<Proc> meant) {
    try {
      return read(pid).filter(meant).isPresent();
    } catch (UncheckedIOException unknown) {
      return true;
    }
  }

  private static List<Integer> numbersIn(String dir) {
    String[] names = new File(dir).list();
    return (names == null ? namesIn(Path.of(dir)) : Arrays.asList(names))
        .stream().filter(name -> Character.isDigit(name.charAt(0))).map(Integer::valueOf).toList();
  }

  /** The slower way to list a directory, which says why it fails. */
  private static List<String> namesIn(Path dir) {
    return FileLookup.ifThere(
            dir,
            () -> {
              try (Stream<Path> entries = Files.list(dir)) {
                return entries.map(entry -> String.valueOf(entry.getFileName())).toList();
              } catch (UncheckedIOException e) {
                throw new IOException(Errors.reason(Objects.requireNonNull(e.getCause())), e);
              }
            })
        .orElse(List.of());
  }

  private Optional<Proc> read(int pid, int tid) {
    String stat = file(tid, "stat");
    int close = stat.lastIndexOf(')');
    if (close < 0) {
      return Optional.empty();
    }
    long flags = field(stat, close, 9);
    if ((flags & KERNEL_THREAD) != 0) {
      return Optional.empty();
    }
    if ((flags & EXITING) != 0) {
      return tid == pid ? throughAnotherThread(pid) : Optional.empty();
    }
    Ids ids = idsIn(file(tid, "status"));
    String cgroup = cgroupFile(tid);
    if (ids == null || (cgroup.isEmpty() && file(tid, "stat").isEmpty())) {
      return Optional.empty();
    }
    String name =
        new String(stat.substring(stat.indexOf('(') + 1, close).getBytes(ISO_8859_1), UTF_8);
    return Optional.of(
        new Proc(
            pid,
            tid,
            (int) field(stat, close, 4),
            (int) field(stat, close, 6),
            name,
            field(stat, close, 22),
            ids.realUid(),
            ids.privileged(),
            ids.credentials(),
            cgroups.computeIfAbsent(cgroup, this::cgroupsOnNode)));
  }

  /** Numbered as in proc(5). The name may hold anything, so the count starts at its end. */
  private static long field(String stat, int endOfName, int number) {
    int start = endOfName + 2;
    for (int i = 3; i < number; i++) {
      start = stat.indexOf(' ', start) + 1;
    }
    return Long.parseLong(stat, start, stat.indexOf(' ', start), 10);
  }

  /** Null if the process has gone. */
  private @Nullable Ids idsIn(String status) {
    int start = status.indexOf("\nUid:");
    if (start < 0) {
      return null;
    }
    int last = status.indexOf("\nGroups:", start);
    int end = last < 0 ? status.length() : status.indexOf('\n', last + 1) + 1;
    return idsByLines.computeIfAbsent(status.substring(start, end), ProcReader::parseIds);
  }

  private static @Nullable Ids parseIds(String lines) {
    List<Long> uids = numbers(lines, "\nUid:");
    List<Long> gids = numbers(lines, "\nGid:");
    return uids.size() < 4 || gids.size() < 4
        ? null
        : new Ids(
            uids.get(0),
            uids.get(0) == 0 || uids.get(1) == 0,
            new Credentials(uids.get(3), gids.get(3), numbers(lines, "\nGroups:")));
  }

  /** A process whose first thread has exited looks like a zombie while the others work on. */
  private Optional<Proc> throughAnotherThread(int pid) {
    return numbersIn(proc + pid + "/task").stream()
        .filter(tid -> tid != pid)
        .flatMap(tid -> read(pid, tid).stream())
        .findFirst();
  }

  /** Empty if a path is too long for the kernel to show, which any job can bring about. */
  private String cgroupFile(int tid) {
    try {
      return file(tid, "cgroup");
    } catch (UncheckedIOException e) {
      if (FileLookup.says(e, "File name too long")) {
        return "";
      }
      throw e;
    }
  }

  /** One character per byte; empty if the process has gone. */
  private String file(int tid, String name) {
    String file = proc + tid + "/" + name;
    try {
      return content(file);
    } catch (IOException e) {
      Path path = Path.of(file);
      return FileLookup.ifThere(path, () -> Files.readString(path, ISO_8859_1)).orElse("");
    }
  }

  private String content(String file) throws IOException {
    try (InputStream in = new FileInputStream(file)) {
      int length = in.read(buffer);
      // The kernel gives all of such a file at once, if it fits.
      while (length == buffer.length) {
        buffer = Arrays.copyOf(buffer, 2 * length);
        length += in.readNBytes(buffer, length, length);
      }
      return new String(buffer, 0, Math.max(0, length), ISO_8859_1);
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
