package gpuaudit.host.live;

import gpuaudit.host.Trust;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Objects;
import java.util.Optional;

/** Root's private state under /run/gpu-audit, which a reboot clears. */
public final class RunDirectory {
  private RunDirectory() {}

  /** Writes a file two levels below /run, making its directory for root alone. */
  public static void write(Path file, String content) throws IOException {
    prepare(file);
    AtomicFile.write(file, content, "rw-------");
  }

  /** Whether the file is directly in /run/gpu-audit. */
  static boolean holds(Path file) {
    Optional<Path> top = LocalFiles.realPath(Path.of("/run/gpu-audit"));
    return top.isPresent() && top.equals(realParentOf(file));
  }

  static Optional<Path> realParentOf(Path file) {
    return Optional.ofNullable(file.toAbsolutePath().getParent()).flatMap(LocalFiles::realPath);
  }

  public static void prepare(Path file) throws IOException {
    Path dir = Objects.requireNonNull(file.getParent());
    Path top = Objects.requireNonNull(dir.getParent());
    if (!Files.isDirectory(top)) {
      Files.createDirectories(top);
      // Whatever the umask: unprivileged checks read saved reports from here.
      Files.setPosixFilePermissions(top, PosixFilePermissions.fromString("rwxr-xr-x"));
    }
    Files.createDirectories(
        dir, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------")));
    Trust.requireRootOnly(LiveHost.local(), dir);
  }
}
