package gpuaudit.host.live;

import gpuaudit.host.Deadline;
import gpuaudit.host.Stat;
import gpuaudit.model.evidence.Manager;
import gpuaudit.model.snapshot.Proc;
import gpuaudit.model.snapshot.WellKnown;
import gpuaudit.text.Io;
import gpuaudit.text.Words;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * How an auditor in a container gets at the node. The kernel words host names, mounts and cgroups
 * for the reader's namespaces, and a JVM can't change its own, so the probe program reads those.
 */
final class HostRoot {
  private static final Path OURS = Path.of("/");
  private static final Path FIRST_ROOT = Path.of("/proc/1/root");
  private static final Path OWN_CGROUPS = Path.of("/proc/self/cgroup");
  private static final Duration PATIENCE = Duration.ofSeconds(5);

  private final Root root;
  private final int pid;
  private @Nullable Map<String, String> cgroupRoots;

  private HostRoot(Root root, int pid) {
    this.root = root;
    this.pid = pid;
  }

  /** Nothing if that is our own root directory. */
  static Optional<HostRoot> to(Path dir) throws IOException {
    // A link in /proc leads where no path does, so it has to stay in the name.
    Path absolute = dir.toAbsolutePath().normalize();
    Path kept = absolute.startsWith("/proc") ? absolute : LocalFiles.realPath(dir).orElse(absolute);
    if (kept.equals(OURS)) {
      return Optional.empty();
    }
    if (!Files.isDirectory(kept)) {
      throw new IOException(
          dir
              + (kept.startsWith("/proc")
                  ? " can't be entered; that takes root, with CAP_SYS_PTRACE"
                  : " is not a directory"));
    }
    String self = LocalFiles.linkTarget(kept.resolve("proc/self")).map(Path::toString).orElse("");
    if (!Words.isNumber(self)) {
      throw new IOException(
          dir + " is not this node's root directory, with /proc and the other mounts below it");
    }
    return Optional.of(new HostRoot(new Root(kept), Integer.parseInt(self)));
  }

  /**
   * The first process's root directory, if we share its processes but not its files. Where a
   * scheduler or an engine runs among our own files, or jobs are declared there, those are the
   * node.
   */
  static Optional<HostRoot> find() {
    Stat ours = LocalFiles.stat(OURS).orElse(null);
    if (ours == null
        || LocalFiles.stat(FIRST_ROOT).map(ours::isSameFile).orElse(true)
        || hasItsOwnRecords()) {
      return Optional.empty();
    }
    ProcReader reader = new ProcReader(Root.OURS);
    for (int pid : reader.pids()) {
      String name = privilegedName(reader, pid);
      boolean beside =
          (WellKnown.SCHEDULER_DAEMONS.has(name)
                  || name.equals("dockerd")
                  || Manager.ofDaemon(name)
                      .filter(it -> it.sight() == Manager.Sight.SOME_TASKS)
                      .isPresent())
              && LocalFiles.stat(Path.of("/proc/" + pid + "/root"))
                  .filter(ours::isSameFile)
                  .isPresent();
      // The containers of a pod may share their processes, and the first is then the sandbox's.
      if (beside || (pid == 1 && name.equals("pause"))) {
        return Optional.empty();
      }
    }
    // Failing that, the scan says what it can't see.
    return Io.ifPossible(() -> to(FIRST_ROOT));
  }

  /** The scan reports a process that can't be read. */
  private static String privilegedName(ProcReader reader, int pid) {
    try {
      return reader.read(pid).filter(Proc::privileged).map(Proc::name).orElse("");
    } catch (UncheckedIOException e) {
      return "";
    }
  }

  private static boolean hasItsOwnRecords() {
    String records = "run/gpu-audit/allocations";
    return LocalFiles.stat(OURS.resolve(records))
        .filter(
            ours -> LocalFiles.stat(FIRST_ROOT.resolve(records)).filter(ours::isSameFile).isEmpty())
        .isPresent();
  }

  Root root() {
    return root;
  }

  /** Ours, as the node's /proc has it. */
  int pid() {
    return pid;
  }

  /** One of the files that depend on who reads them, as on the node. Nothing for any other. */
  Optional<String> read(Path file) throws IOException {
    return switch (file.toString()) {
      case "/proc/self/mountinfo" -> Optional.of(read("cgroup", Path.of("/proc/1/mountinfo")));
      case "/proc/sys/kernel/hostname" -> Optional.of(read("uts", file));
      default -> Optional.empty();
    };
  }

  /** For each hierarchy, what the node calls the cgroup that we know as "/". */
  synchronized Map<String, String> cgroupRoots() throws IOException {
    if (cgroupRoots == null) {
      Map<String, String> seen = ProcReader.parseCgroups(LocalFiles.text(OWN_CGROUPS));
      Map<String, String> roots = new HashMap<>();
      for (Map.Entry<String, String> real :
          ProcReader.parseCgroups(read("cgroup", OWN_CGROUPS)).entrySet()) {
        String below = seen.getOrDefault(real.getKey(), "/");
        String path = real.getValue();
        if (!below.equals("/") && !path.endsWith(below)) {
          throw new IOException("gpu-audit runs outside its own cgroup namespace, in " + below);
        }
        if (!below.equals(path)) {
          roots.put(
              real.getKey(),
              below.equals("/") ? path : path.substring(0, path.length() - below.length()));
        }
      }
      cgroupRoots = roots;
    }
    return cgroupRoots;
  }

  private String read(String namespace, Path file) throws IOException {
    Optional<Path> theirs = LocalFiles.linkTarget(root.dir().resolve("proc/1/ns/" + namespace));
    // An ordinary user can join none, and `devices` needs none.
    if (!Self.isRoot()
        || theirs.equals(LocalFiles.linkTarget(Path.of("/proc/self/ns", namespace)))) {
      return LocalFiles.text(root.resolve(file));
    }
    return Subprocess.run(
            root.probe(List.of("cat", file.toString()), Map.of()), Deadline.in(PATIENCE))
        .outOrThrow();
  }
}
