package gpuaudit.host.live;

import gpuaudit.model.evidence.Access;
import gpuaudit.model.evidence.Errno;
import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.AccessMode;
import java.nio.file.FileSystemException;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;

/** Asks the kernel whether this very process may open a node. */
public final class OwnAccess {
  private OwnAccess() {}

  /** access(2) passes the same checks as open(2), the cgroup's too, but never enters a driver. */
  public static Errno of(String node, Access way) {
    Path file = Path.of(node);
    AccessMode[] modes =
        switch (way) {
          case READ -> new AccessMode[] {AccessMode.READ};
          case WRITE, MKNOD -> new AccessMode[] {AccessMode.WRITE};
          case READ_WRITE -> new AccessMode[] {AccessMode.READ, AccessMode.WRITE};
        };
    try {
      file.getFileSystem().provider().checkAccess(file, modes);
      return Errno.OK;
    } catch (NoSuchFileException e) {
      return Errno.ENOENT;
    } catch (AccessDeniedException e) {
      return Errno.EACCES;
    } catch (IOException e) {
      // Java gives only strerror's text, which the launcher keeps in English.
      return e instanceof FileSystemException failure
              && String.valueOf(failure.getReason()).startsWith("Operation not permitted")
          ? Errno.EPERM
          : Errno.EIO;
    }
  }
}
