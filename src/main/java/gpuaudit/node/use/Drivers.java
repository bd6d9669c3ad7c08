package gpuaudit.node.use;

import gpuaudit.host.Deadline;
import gpuaudit.host.Host;
import gpuaudit.model.evidence.Inventory;
import gpuaudit.model.snapshot.Opener;
import gpuaudit.node.gpu.Sysfs;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Collection;
import java.util.List;

/**
 * What the sources of {@link UseReader} share.
 *
 * @param openers every process that has a GPU open
 */
record Drivers(Host host, Inventory inventory, List<Opener> openers, Deadline deadline) {
  /** The kernel gives its first PID namespace this number. */
  private static final String HOSTS_PIDS = "pid:[4026531836]";

  boolean isAwake(String pci) {
    return !Sysfs.isSuspended(host, pci);
  }

  /**
   * Drivers give the host's pids. In a container those match none of ours, and every process would
   * seem to be idle.
   */
  void requireOurPids(Collection<Integer> listed) throws IOException {
    if (!listed.isEmpty()
        && openers.stream().noneMatch(opener -> listed.contains(opener.pid()))
        && host.linkTarget(Path.of("/proc/self/ns/pid"))
            .filter(link -> link.toString().equals(HOSTS_PIDS))
            .isEmpty()) {
      throw new IOException("the driver lists processes by the pids of another PID namespace");
    }
  }
}
