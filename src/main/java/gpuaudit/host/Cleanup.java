package gpuaudit.host;

import gpuaudit.model.snapshot.Proc;
import java.nio.file.Path;

/**
 * Removes the cgroups that a probe kept a scheduler from removing. It is the scan's only change.
 */
public interface Cleanup {
  /** Whether the cgroup exists, and has no process. */
  boolean isEmpty(Path cgroup);

  /** Whether the cgroup exists, and has none below it. */
  boolean isLeaf(Path cgroup);

  boolean stillRuns(Proc process);

  /** The kernel refuses a cgroup that has a process or a child, so nothing live is hit. */
  void remove(Path cgroup);

  /** The same, depth first. */
  void removeTree(Path cgroup);
}
