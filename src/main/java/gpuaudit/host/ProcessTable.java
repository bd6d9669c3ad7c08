package gpuaudit.host;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import gpuaudit.model.Credentials;
import gpuaudit.model.Words;
import java.io.File;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * Every live process at one moment. It reads only stat, status and cgroup, none of which takes a
 * process's memory lock, so a job that is stuck can't block it and is not slowed by it.
 */
public final class ProcessTable {
  private static final int KERNEL_THREAD = 0x00200000;
  private static final int EXITING = 0x4;
  private static final long MILLIS_PER_TICK = 10; // USER_HZ is 100 on every Linux that has GPUs

  private final Map<Integer, Proc> byPid = new TreeMap<>();
  private final Instant boot;

  public ProcessTable(Collection<Proc> processes, Instant boot) {
    processes.forEach(process -> byPid.put(process.pid(), process));
    this.boot = boot;
  }

  public static ProcessTable read() throws IOException {
    String uptime = Words.split(HostFiles.text(Path.of("/proc/uptime")), ' ').get(0);
    Instant boot = Instant.now().minusMillis((long) (Double.parseDouble(uptime) * 1000));
    Reader reader = new Reader();
    List<Proc> processes = new ArrayList<>();
    for (int pid : numbersIn("/proc")) {
      reader.read(pid, pid).ifPresent(processes::add);
    }
    return new ProcessTable(processes, boot);
  }

  /** Nothing if the process has ended, is ending or is a kernel thread. */
  public static Optional<Proc> read(int pid) {
    return new Reader().read(pid, pid);
  }

  public Collection<Proc> all() {
    return byPid.values();
  }

  public Optional<Proc> find(int pid) {
    return Optional.ofNullable(byPid.get(pid));
  }

  /** The parent first. */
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
    return all().stream()
        .filter(process -> process.isRootDaemon(name))
        .min(Comparator.comparing(Proc::startTicks));
  }

  /** What {@code marks} has, by pid, for a process, or else for its nearest ancestor. */
  public <T> Optional<T> inherited(Proc process, Map<Integer, T> marks) {
    return marks.isEmpty()
        ? Optional.empty()
        : Stream.concat(Stream.of(process), ancestors(process).stream())
            .flatMap(up -> Stream.ofNullable(marks.get(up.pid())))
            .findFirst();
  }

  public Instant started(Proc process) {
    return boot.plusMillis(process.startTicks() * MILLIS_PER_TICK);
  }

  private static List<Integer> numbersIn(String dir) {
    String[] names = new File(dir).list();
    return Arrays.stream(names == null ? new String[0] : names)
        .filter(name -> Character.isDigit(name.charAt(0)))
        .map(Integer::valueOf)
        .toList();
  }

  /** Shares one buffer, and the few distinct cgroup maps and credentials, among many processes. */
  private static final class Reader {
    private final Map<String, Map<String, String>> cgroups = new HashMap<>();
    private final Map<Credentials, Credentials> credentials = new HashMap<>();
    private byte[] buffer = new byte[4096];

    Optional<Proc> read(int pid, int tid) {
      String stat = file(tid, "stat");
      int close = stat.lastIndexOf(')');
      if (close < 0) {
        return Optional.empty();
      }
      // Counted from the state, which is field 3 in proc(5). The name may hold anything.
      List<String> fields = Words.split(stat.substring(close + 2), ' ');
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
              name,
              Long.parseLong(fields.get(19)),
              uids.get(0),
              uids.get(0) == 0 || uids.get(1) == 0,
              credentials.computeIfAbsent(ids, Function.identity()),
              cgroups.computeIfAbsent(cgroup, Reader::parseCgroups)));
    }

    /** A process whose first thread has exited looks like a zombie while the others work on. */
    private Optional<Proc> throughAnotherThread(int pid) {
      return numbersIn("/proc/" + pid + "/task").stream()
          .filter(tid -> tid != pid)
          .flatMap(tid -> read(pid, tid).stream())
          .findFirst();
    }

    /** One character per byte; empty if the file can't be read. */
    private String file(int tid, String name) {
      try (InputStream in = new FileInputStream("/proc/" + tid + "/" + name)) {
        int length = 0;
        for (int n; (n = in.read(buffer, length, buffer.length - length)) > 0; ) {
          length += n;
          buffer = length < buffer.length ? buffer : Arrays.copyOf(buffer, 2 * length);
        }
        return new String(buffer, 0, length, ISO_8859_1);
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
      return Words.split(line.replace('\t', ' '), ' ').stream().map(Long::valueOf).toList();
    }

    private static Map<String, String> parseCgroups(String text) {
      Map<String, String> paths = new LinkedHashMap<>();
      for (String line : Words.split(text, '\n')) {
        String[] parts = line.split(":", 3); // the path may hold colons
        if (parts.length == 3) {
          paths.put(parts[1], RawPath.encodeBytes(parts[2]));
        }
      }
      return Collections.unmodifiableMap(paths);
    }
  }
}
