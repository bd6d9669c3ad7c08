package gpuaudit.host.live;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.PosixFileAttributeView;
import java.nio.file.attribute.PosixFileAttributes;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.time.Instant;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;

/** Writes a file so that a reader sees the old content or the new, and never a part. */
public final class AtomicFile {
  private AtomicFile() {}

  /** A new file gets {@code permissions}, such as "rw-r--r--"; one that exists keeps its own. */
  public static void write(Path file, String content, String permissions) throws IOException {
    write(file, content.getBytes(UTF_8), permissions, true);
  }

  /** For its owner alone, whatever the mode of a file that it replaces. */
  public static void writePrivate(Path file, byte[] content) throws IOException {
    write(file, content, "rw-------", false);
  }

  private static void write(Path file, byte[] content, String permissions, boolean keepMode)
      throws IOException {
    Path draft = null;
    try {
      PosixFileAttributes existing = attributesOf(file);
      PosixFileAttributes old = keepMode ? existing : null;
      String stem =
          ".gpu-audit-" + Integer.toHexString(String.valueOf(file.getFileName()).hashCode());
      // The suffix keeps collectors of *.prom and *.json away. The usual name is a fixed one, so
      // that a later writer clears the draft of one that was killed.
      Path name = file.resolveSibling(stem + ".tmp");
      FileChannel created;
      try {
        created = create(name);
      } catch (FileAlreadyExistsException taken) {
        removeIfStale(name);
        name =
            file.resolveSibling(
                stem + Long.toHexString(ThreadLocalRandom.current().nextLong()) + ".tmp");
        created = create(name);
      }
      draft = name;
      try (FileChannel out = created) {
        for (ByteBuffer rest = ByteBuffer.wrap(content); rest.hasRemaining(); ) {
          out.write(rest);
        }
        out.force(false);
      }
      PosixFileAttributeView view =
          Files.getFileAttributeView(
              draft, PosixFileAttributeView.class, LinkOption.NOFOLLOW_LINKS);
      view.setPermissions(
          old == null ? PosixFilePermissions.fromString(permissions) : old.permissions());
      if (old != null && Self.isRoot()) {
        view.setGroup(old.group());
      }
      Files.move(draft, file, StandardCopyOption.ATOMIC_MOVE);
    } catch (IOException e) {
      if (draft != null) {
        draft.toFile().delete();
      }
      throw LocalFiles.failure(file, e);
    }
  }

  private static FileChannel create(Path draft) throws IOException {
    return FileChannel.open(
        draft,
        Set.of(StandardOpenOption.CREATE_NEW, StandardOpenOption.WRITE),
        PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rw-------")));
  }

  private static void removeIfStale(Path draft) {
    Instant longAgo = Instant.now().minus(Duration.ofMinutes(1));
    if (LocalFiles.stat(draft, LinkOption.NOFOLLOW_LINKS)
        .filter(old -> old.modified().isBefore(longAgo))
        .isPresent()) {
      draft.toFile().delete();
    }
  }

  /** Null unless a regular file is there. A symbolic link is replaced, never followed. */
  private static @Nullable PosixFileAttributes attributesOf(Path file) throws IOException {
    try {
      PosixFileAttributes found =
          Files.readAttributes(file, PosixFileAttributes.class, LinkOption.NOFOLLOW_LINKS);
      if (found.isOther() || found.isDirectory()) {
        throw new IOException("not a regular file");
      }
      return found.isRegularFile() ? found : null;
    } catch (NoSuchFileException e) {
      return null;
    }
  }
}
