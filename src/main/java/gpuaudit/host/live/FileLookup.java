package gpuaudit.host.live;

import gpuaudit.text.Io;
import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.NotDirectoryException;
import java.nio.file.NotLinkException;
import java.nio.file.Path;
import java.util.Optional;

/** Tells a file that is not there from one that can't be looked at. */
final class FileLookup {
  private FileLookup() {}

  /** Nothing if there is no such file. Any other failure is an UncheckedIOException. */
  static <T> Optional<T> ifThere(Path file, Io.Call<T> lookup) {
    // A process that ends during a lookup in /proc gives EACCES, and ENOENT from then on.
    for (boolean again = true; ; again = false) {
      try {
        return Optional.of(lookup.run());
      } catch (IOException e) {
        if (isAbsence(e) || isClosedToUsers(e)) {
          return Optional.empty();
        }
        if (!again) {
          throw Io.unchecked(LocalFiles.failure(file, e));
        }
      }
    }
  }

  private static boolean isAbsence(IOException e) {
    return e instanceof NoSuchFileException
        || e instanceof NotDirectoryException
        || e instanceof NotLinkException
        || says(e, "No such file or directory")
        || says(e, "Not a directory")
        || says(e, "No such process");
  }

  /** Much is rightly closed to all but root, and no other is given a verdict on the node. */
  private static boolean isClosedToUsers(IOException e) {
    return (e instanceof AccessDeniedException
            || says(e, "Permission denied")
            || says(e, "Operation not permitted"))
        && Io.ifPossible(() -> Optional.of(Files.getAttribute(Path.of("/proc/self"), "unix:uid")))
            .filter(uid -> !uid.equals(0))
            .isPresent();
  }

  /** Java gives most errors only in the C library's words, and the launcher sets the locale. */
  static boolean says(Exception e, String error) {
    String message = String.valueOf(e.getMessage());
    return message.endsWith(error) || message.endsWith("(" + error + ")");
  }
}
