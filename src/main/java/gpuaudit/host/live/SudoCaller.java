package gpuaudit.host.live;

import gpuaudit.host.Stat;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The user for whom sudo runs this as root. */
record SudoCaller(int uid, @Nullable Integer gid) {
  /**
   * The caller, if a file that is written here is for them. The node's own files are not: those in
   * the program's directories, and one of root's that is replaced, as cron's would be. Monitoring
   * goes by these, and their owner could rewrite them.
   */
  static Optional<SudoCaller> whoGets(Path file) {
    Integer uid = id("SUDO_UID");
    if (uid == null || uid == 0 || !Self.isRoot()) {
      return Optional.empty();
    }
    Optional<Path> dir = RunDirectory.realParentOf(file);
    if (dir.isEmpty() || isTheProgramsOwn(dir.get().resolve(String.valueOf(file.getFileName())))) {
      return Optional.empty();
    }
    boolean replacesRoots = belongsTo(0, file) && !belongsTo(uid, dir.get());
    return replacesRoots ? Optional.empty() : Optional.of(new SudoCaller(uid, id("SUDO_GID")));
  }

  private static boolean isTheProgramsOwn(Path real) {
    return Stream.of("/run", "/var/lib", "/etc")
        .map(Path::of)
        .map(top -> LocalFiles.realPath(top).orElse(top).resolve("gpu-audit"))
        .anyMatch(own -> real.startsWith(LocalFiles.realPath(own).orElse(own)));
  }

  private static boolean belongsTo(int uid, Path file) {
    return LocalFiles.stat(file, LinkOption.NOFOLLOW_LINKS)
        .map(Stat::mode)
        .filter(mode -> mode.uid() == Integer.toUnsignedLong(uid))
        .isPresent();
  }

  private static @Nullable Integer id(String variable) {
    try {
      return Integer.parseUnsignedInt(Objects.toString(System.getenv(variable), ""));
    } catch (NumberFormatException notSet) {
      return null;
    }
  }
}
