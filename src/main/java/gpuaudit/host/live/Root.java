package gpuaudit.host.live;

import gpuaudit.snapshot.RawPath;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Optional;

/** Where the node's root directory is, as this process sees it. */
record Root(Path dir) {
  private static final int MAX_LINKS = 40;

  boolean isOurs() {
    return dir.getParent() == null;
  }

  /** Where we find a file of the node. */
  Path resolve(Path file) {
    return isOurs() ? file : walk(file, true);
  }

  /** The same, but for a symbolic link the link itself. */
  Path resolveLink(Path file) {
    return isOurs() ? file : walk(file, false);
  }

  /** The kernel would take an absolute link, or "..", out of the node and to our own files. */
  private Path walk(Path file, boolean followLast) {
    Deque<Path> rest = new ArrayDeque<>();
    file.forEach(rest::add);
    Path at = dir;
    for (int links = 0; !rest.isEmpty(); ) {
      Path next = at.resolve(rest.remove()).normalize();
      next = next.startsWith(dir) ? next : dir;
      // The links in /proc are the kernel's own, and lead where no path does.
      boolean follow = (followLast || !rest.isEmpty()) && !next.startsWith(dir.resolve("proc"));
      Path target = follow ? LocalFiles.linkTarget(next).orElse(null) : null;
      if (target == null) {
        at = next;
      } else if (++links > MAX_LINKS) {
        return dir.resolve("a loop of links");
      } else {
        at = target.isAbsolute() ? dir : at;
        for (int i = target.getNameCount() - 1; i >= 0; i--) {
          rest.addFirst(target.getName(i));
        }
      }
    }
    return at;
  }

  /** The same for {@link RawPath} text, which is what the probe takes. */
  String resolve(String encoded) {
    return isOurs() ? encoded : RawPath.encode(dir.toString()) + encoded;
  }

  /** What the node calls a file that we found; nothing if a link has led out of the node. */
  Optional<Path> nameOf(Path found) {
    return isOurs()
        ? Optional.of(found)
        : Optional.of(found)
            .filter(file -> file.startsWith(dir))
            .map(file -> Path.of("/").resolve(dir.relativize(file)));
  }
}
