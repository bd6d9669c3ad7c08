package gpuaudit.host;

import gpuaudit.model.FileMode;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;

/** What stat(2) says of a file. */
public record Stat(int type, FileMode mode, int major, int minor, Instant modified) {
  private static final int TYPE_MASK = 0170000;
  private static final int CHARACTER_DEVICE = 0020000;
  private static final int DIRECTORY = 0040000;
  private static final int LINK = 0120000;

  public static Optional<Stat> of(Path file, LinkOption... options) {
    Map<String, Object> all;
    try {
      all = Files.readAttributes(file, "unix:mode,uid,gid,rdev,lastModifiedTime", options);
    } catch (IOException e) {
      return Optional.empty();
    }
    int mode = (int) number(all, "mode");
    long device = number(all, "rdev");
    return Optional.of(
        new Stat(
            mode & TYPE_MASK,
            new FileMode(
                mode & 0777, number(all, "uid") & 0xffffffffL, number(all, "gid") & 0xffffffffL),
            (int) ((device >> 8) & 0xfff),
            (int) ((device & 0xff) | ((device >> 12) & 0xfff00)),
            ((FileTime) Objects.requireNonNull(all.get("lastModifiedTime"))).toInstant()));
  }

  private static long number(Map<String, Object> attributes, String name) {
    return ((Number) Objects.requireNonNull(attributes.get(name))).longValue();
  }

  public boolean isCharacterDevice() {
    return type == CHARACTER_DEVICE;
  }

  public boolean isDirectory() {
    return type == DIRECTORY;
  }

  /**
   * Refuses a file that someone other than root could have written or put in its place. A sticky
   * directory such as /tmp passes, since others can't replace root's files in it.
   */
  public static void requireRootOnly(Path file) throws IOException {
    Path real;
    try {
      real = file.toRealPath();
    } catch (IOException e) {
      throw HostFiles.failure(file, e);
    }
    for (Path start : List.of(file.toAbsolutePath(), real)) {
      for (Path part = start; part != null; part = part.getParent()) {
        Stat stat =
            of(part, LinkOption.NOFOLLOW_LINKS)
                .orElseThrow(() -> new IOException(file + ": it has gone"));
        String which = part.equals(start) ? "it" : part.toString();
        if (stat.mode.uid() != 0) {
          throw new IOException(
              file
                  + ": not trusted, because "
                  + which
                  + " belongs to uid "
                  + stat.mode.uid()
                  + ", not to root");
        }
        if (stat.type != LINK
            && (stat.mode.bits() & 022) != 0
            && !(stat.isDirectory() && isSticky(part))) {
          throw new IOException(
              file
                  + ": not trusted, because others can write to "
                  + which
                  + " (mode "
                  + stat.mode
                  + ")");
        }
      }
    }
  }

  private static boolean isSticky(Path dir) throws IOException {
    return ((Integer) Files.getAttribute(dir, "unix:mode") & 01000) != 0;
  }
}
