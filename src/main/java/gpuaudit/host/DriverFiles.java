package gpuaudit.host;

import gpuaudit.text.Io;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Optional;

/** The files that a GPU driver answers itself, so that a read of one can block past SIGKILL. */
public interface DriverFiles {
  /**
   * Starts the text of a file that was not read, because that would have woken its GPU. What an
   * earlier run read there may follow.
   */
  String SUSPENDED = "Runtime Status: suspended\n";

  /** Like {@link Host#read}. It fails if the driver has not answered in time. */
  Optional<String> read(Path file, Excerpt excerpt) throws IOException;

  /** The text of a file that must be there, and holds nothing private. */
  default String text(Path file) throws IOException {
    return read(file, Excerpt.WHOLE)
        .orElseThrow(() -> new IOException(file + ": No such file or directory"));
  }

  /** Such a file's text without the space around it, or nothing if there is no such file. */
  default Optional<String> value(Path file) throws IOException {
    return read(file, Excerpt.WHOLE).map(String::strip);
  }

  /** Also nothing if it can't be read. Only for what adds to a name. */
  default Optional<String> label(Path file, Excerpt excerpt) {
    return Io.ifPossible(() -> read(file, excerpt)).map(String::strip);
  }
}
