package gpuaudit.host.live;

import gpuaudit.host.Stat;
import gpuaudit.model.evidence.FileMode;
import java.io.IOException;
import java.nio.file.FileSystems;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.attribute.UserPrincipalNotFoundException;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The mode, owner and group that a file is written with. A file that names users or jobs is for its
 * owner alone, unless the site says otherwise. Under sudo that owner is the caller.
 *
 * @param uid null for the writer's own, like {@code gid}
 */
public record Ownership(int mode, @Nullable Integer uid, @Nullable Integer gid) {
  /** {@code permissions} are such as "rw-r--r--". */
  static Ownership exactly(String permissions) {
    return new Ownership(
        Integer.parseInt(permissions.replaceAll("[rwx]", "1").replace('-', '0'), 2), null, null);
  }

  static Ownership ownerOnly(Path file) {
    return ofNew(file, 0600);
  }

  /**
   * For a file that names somebody. {@code gid} is the group that the config gives it to. Without
   * one, a file that was made for its owner and one group stays so.
   */
  public static Ownership ofPrivate(Path file, @Nullable Integer gid) {
    Ownership usual = ofNew(file, gid == null ? 0600 : 0640);
    if (gid != null) {
      return new Ownership(usual.mode, usual.uid, gid);
    }
    return usual
        .replaced(file)
        .filter(old -> (old.bits() & 047) == 040)
        .map(old -> new Ownership(0640, usual.uid, (int) old.gid()))
        .orElse(usual);
  }

  /** For a file that names nobody. One that exists keeps its mode and group. */
  public static Ownership ofPublic(Path file) {
    return ofNew(file, 0644).keeping(file);
  }

  /**
   * For a file that names nobody, and stands in for the one that has this ownership. In the run
   * directory it is there for monitoring alone, which the umask of a cron job must not shut out.
   */
  public Ownership ofStandIn(Path file) {
    return RunDirectory.holds(file)
        ? new Ownership(0644, uid, null)
        : new Ownership(0644 & ~Self.umask(), uid, uid == null ? null : gid).keeping(file);
  }

  /** The number of a group, by its name or number. Only root can give a file to any group. */
  public static Optional<Integer> groupNamed(String name) throws IOException {
    if (!Self.isRoot()) {
      return Optional.empty();
    }
    try {
      // The JDK shows a group's number only as its hash code.
      return Optional.of(
          FileSystems.getDefault()
              .getUserPrincipalLookupService()
              .lookupPrincipalByGroupName(name)
              .hashCode());
    } catch (UserPrincipalNotFoundException e) {
      throw new IOException("there is no group " + name, e);
    }
  }

  private static Ownership ofNew(Path file, int most) {
    int mode = most & ~Self.umask();
    return SudoCaller.whoGets(file)
        .map(caller -> new Ownership(mode, caller.uid(), caller.gid()))
        .orElse(new Ownership(mode, null, null));
  }

  private Ownership keeping(Path file) {
    return replaced(file).map(old -> new Ownership(old.bits(), uid, (int) old.gid())).orElse(this);
  }

  /** Only the owner's own file counts. Anyone can leave one in /tmp, to choose who reads ours. */
  private Optional<FileMode> replaced(Path file) {
    return LocalFiles.stat(file, LinkOption.NOFOLLOW_LINKS)
        .filter(old -> old.type() == Stat.Type.OTHER)
        .map(Stat::mode)
        .filter(old -> old.uid() == Self.uid() || (uid != null && (int) old.uid() == uid));
  }
}
