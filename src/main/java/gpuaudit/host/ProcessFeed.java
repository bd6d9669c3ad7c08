package gpuaudit.host;

import gpuaudit.model.snapshot.Proc;
import java.util.List;
import java.util.Optional;

/**
 * A node's processes one by one, for a reader that follows them and reads only the new ones. What
 * can't be read is an UncheckedIOException.
 */
public interface ProcessFeed {
  List<Integer> pids();

  /** Nothing if the process has ended, is ending or is a kernel thread. */
  Optional<Proc> read(int pid);
}
