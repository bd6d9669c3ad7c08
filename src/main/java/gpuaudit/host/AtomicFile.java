package gpuaudit.host;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.PosixFileAttributeView;
import java.nio.file.attribute.PosixFileAttributes;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;

/** Writes a file so that a reader sees the old content or the new, and never a part. */
public final class AtomicFile {
  private AtomicFile() {}

  /** A new file gets {@code permissions}, such as "rw-r--r--"; one that exists keeps its own. */
  public static void write(Path file, String content, String permissions) throws IOException {
    // The suffix keeps collectors of *.prom and *.json away from the unfinished file.
    String unique = Long.toHexString(ThreadLocalRandom.current().nextLong());
    Path draft = file.resolveSibling(".gpu-audit-" + unique + ".tmp");
    try {
      PosixFileAttributes old = attributesOf(file);
      try (FileChannel out =
          FileChannel.open(
              draft,
              Set.of(StandardOpenOption.CREATE_NEW, StandardOpenOption.WRITE),
              PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rw-------")))) {
        for (ByteBuffer rest = UTF_8.encode(content); rest.hasRemaining(); ) {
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
      draft.toFile().delete();
      throw HostFiles.failure(file, e);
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
