package gpuaudit.host.live;

import gpuaudit.host.Deadline;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Optional;

/** Keeps unattended runs from piling up. The kernel drops the lock however its holder ends. */
public final class RunLock {

  private final FileChannel channel;

  private RunLock(FileChannel channel) {
    this.channel = channel;
  }

  /** Nothing if another run still holds it at the deadline. */
  public static Optional<RunLock> take(Path file, Deadline deadline) throws IOException {
    RunDirectory.prepare(file);
    FileChannel channel =
        FileChannel.open(file, StandardOpenOption.CREATE, StandardOpenOption.WRITE);
    boolean held = false;
    try {
      do {
        held = channel.tryLock() != null;
      } while (!held && deadline.pause(50));
      return held ? Optional.of(new RunLock(channel)) : Optional.empty();
    } finally {
      if (!held) {
        channel.close();
      }
    }
  }

  public void release() throws IOException {
    channel.close();
  }
}
