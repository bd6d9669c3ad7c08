package gpuaudit.host.live;

import gpuaudit.host.Command;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Where the node's root directory is, as this process sees it. */
record Root(Path dir) {
  static final Root OURS = new Root(Path.of("/"));
  private static final int MAX_LINKS = 40;

  boolean isOurs() {
    return dir.getParent() == null;
  }

  /** Where we find a file of the node. */
  Path resolve(Path file) {
    return isOurs() ? file : walk(file, true, false);
  }

  /** The same, but for a symbolic link the link itself. */
  Path resolveLink(Path file) {
    return isOurs() ? file : walk(file, false, false);
  }

  /** The kernel would take an absolute link, or "..", out of the node and to our own files. */
  private Path walk(Path file, boolean followLast, boolean alsoInProc) {
    Deque<Path> rest = new ArrayDeque<>();
    file.forEach(rest::add);
    Path at = dir;
    for (int links = 0; !rest.isEmpty(); ) {
      Path next = at.resolve(rest.remove()).normalize();
      next = next.startsWith(dir) ? next : dir;
      // The links in /proc are the kernel's own, and lead where no path does.
      boolean follow =
          (followLast || !rest.isEmpty()) && (alsoInProc || !next.startsWith(dir.resolve("proc")));
      Path target = follow ? LocalFiles.linkTarget(next).orElse(null) : null;
      if (target == null) {
        at = next;
      } else if (++links > MAX_LINKS) {
        String why = file + ": Too many levels of symbolic links";
        throw new UncheckedIOException(why, new IOException(why));
      } else {
        at = target.isAbsolute() ? dir : at;
        for (int i = target.getNameCount() - 1; i >= 0; i--) {
          rest.addFirst(target.getName(i));
        }
      }
    }
    return at;
  }

  /** A file's name on the node, with no link in it; nothing if there is no such file. */
  Optional<Path> realPath(Path file) {
    return isOurs()
        ? FileLookup.ifThere(file, file::toRealPath)
        : Optional.of(walk(file, true, true))
            .filter(
                found -> FileLookup.ifThere(file, () -> LocalFiles.attributes(found)).isPresent())
            .map(found -> Path.of("/").resolve(dir.relativize(found)));
  }

  /** The probe program as if it were started on the node, so it takes the node's paths. */
  Command probe(List<String> arguments, Map<String, String> environment) {
    List<String> all = new ArrayList<>(isOurs() ? List.of() : List.of("--root", dir.toString()));
    all.addAll(arguments);
    return Command.of(Self.installed("libexec/gpu-audit-probe"), all, environment);
  }
}
