package gpuaudit.host;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;

/** Whether a file can have come only from root. */
public final class Trust {
  private Trust() {}

  /**
   * Refuses a file that someone other than root could have written or put in its place. A sticky
   * directory such as /tmp passes, since others can't replace root's files in it.
   */
  public static void requireRootOnly(Host host, Path file) throws IOException {
    requireRootOr(0, host, file);
  }

  /** The same, for a scheduler that keeps its files under an account of its own. */
  public static void requireRootOr(long uid, Host host, Path file) throws IOException {
    Path real =
        host.realPath(file)
            .orElseThrow(() -> new IOException(file + ": No such file or directory"));
    for (Path start : List.of(file.toAbsolutePath(), real)) {
      for (Path part = start; part != null; part = part.getParent()) {
        Stat stat = host.lstat(part).orElseThrow(() -> new IOException(file + ": it has gone"));
        String which = part.equals(start) ? "it" : part.toString();
        if (stat.mode().uid() != 0 && stat.mode().uid() != uid) {
          throw new IOException(
              "%s: not trusted, because %s belongs to uid %s, not to root"
                  .formatted(file, which, stat.mode().uid()));
        }
        if (stat.type() != Stat.Type.LINK
            && (stat.mode().bits() & 022) != 0
            && !(stat.isDirectory() && stat.sticky())) {
          throw new IOException(
              "%s: not trusted, because others can write to %s (mode %s)"
                  .formatted(file, which, stat.mode()));
        }
      }
    }
  }
}
