package gpuaudit.host.live;

import static java.nio.charset.StandardCharsets.UTF_8;

import gpuaudit.host.Stat;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.BasicFileAttributes;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;

/** Writes a file so that a reader sees the old content or the new, and never a part. */
public final class AtomicFile {
  private AtomicFile() {}

  /** For the program's own files. {@code permissions} are such as "rw-r--r--". */
  public static void write(Path file, String content, String permissions) throws IOException {
    write(file, content.getBytes(UTF_8), Ownership.exactly(permissions));
  }

  /** For its owner alone, whatever the mode of a file that it replaces. */
  public static void writePrivate(Path file, byte[] content) throws IOException {
    write(file, content, Ownership.ownerOnly(file));
  }

  /** Returns the state of the new file. A symbolic link is replaced, never followed. */
  public static Stat write(Path file, byte[] content, Ownership ownership) throws IOException {
    Path draft = null;
    try {
      requireReplaceable(file);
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
      Stat written;
      try (FileChannel out = created) {
        for (ByteBuffer rest = ByteBuffer.wrap(content); rest.hasRemaining(); ) {
          out.write(rest);
        }
        out.force(false);
        Path open = descriptorOf(draft);
        apply(ownership, open);
        written = LocalFiles.stat(open).orElseThrow(() -> new IOException("it has gone"));
      }
      Files.move(draft, file, StandardCopyOption.ATOMIC_MOVE);
      return written;
    } catch (IOException e) {
      if (draft != null) {
        draft.toFile().delete();
      }
      throw LocalFiles.failure(file, e);
    }
  }

  /** Makes a directory and those above it. Under sudo the new ones are the caller's. */
  public static void makeDirectory(Path dir) throws IOException {
    Path parent = dir.toAbsolutePath().getParent();
    if (parent == null || Files.isDirectory(dir)) {
      return;
    }
    makeDirectory(parent);
    Optional<SudoCaller> caller = SudoCaller.whoGets(dir);
    LocalFiles.makeDirectory(dir);
    if (caller.isPresent()) {
      setIfAllowed(dir, "unix:uid", caller.get().uid(), LinkOption.NOFOLLOW_LINKS);
      setIfAllowed(dir, "unix:gid", caller.get().gid(), LinkOption.NOFOLLOW_LINKS);
    }
  }

  private static FileChannel create(Path draft) throws IOException {
    return FileChannel.open(
        draft,
        Set.of(StandardOpenOption.CREATE_NEW, StandardOpenOption.WRITE),
        PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rw-------")));
  }

  /**
   * The open draft, under /proc. Its name would not do: whoever can write to the directory could
   * put another file there, for root to give away. Java has no fchown().
   */
  private static Path descriptorOf(Path draft) throws IOException {
    String name = String.valueOf(draft.getFileName());
    Stat there =
        LocalFiles.stat(draft, LinkOption.NOFOLLOW_LINKS)
            .orElseThrow(() -> new IOException("its draft has gone"));
    return LocalFiles.list(Path.of("/proc/self/fd")).stream()
        .filter(fd -> LocalFiles.linkTarget(fd).filter(to -> to.endsWith(name)).isPresent())
        .filter(fd -> LocalFiles.stat(fd).filter(there::isSameFile).isPresent())
        .findFirst()
        .orElseThrow(() -> new IOException("its draft was replaced"));
  }

  /** A group that can't be given the file must not leave its rights to another. */
  private static void apply(Ownership ownership, Path file) throws IOException {
    boolean grouped = setIfAllowed(file, "unix:gid", ownership.gid());
    int mode = ownership.mode();
    setIfAllowed(file, "unix:mode", grouped || (mode & 04) != 0 ? mode : mode & 0700);
    setIfAllowed(file, "unix:uid", ownership.uid());
  }

  /** NFS refuses a squashed root, and FAT has no owners. The file then stays as it was made. */
  private static boolean setIfAllowed(
      Path file, String attribute, @Nullable Integer value, LinkOption... options)
      throws IOException {
    try {
      if (value != null) {
        Files.setAttribute(file, attribute, value, options);
      }
      return true;
    } catch (FileSystemException refused) {
      return false;
    }
  }

  private static void removeIfStale(Path draft) {
    Instant longAgo = Instant.now().minus(Duration.ofMinutes(1));
    if (LocalFiles.stat(draft, LinkOption.NOFOLLOW_LINKS)
        .filter(old -> old.modified().isBefore(longAgo))
        .isPresent()) {
      draft.toFile().delete();
    }
  }

  private static void requireReplaceable(Path file) throws IOException {
    BasicFileAttributes found;
    try {
      found = Files.readAttributes(file, BasicFileAttributes.class, LinkOption.NOFOLLOW_LINKS);
    } catch (NoSuchFileException isNew) {
      return;
    }
    if (found.isOther() || found.isDirectory()) {
      throw new IOException("not a regular file");
    }
  }
}
