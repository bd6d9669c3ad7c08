package gpuaudit.host.live;

import gpuaudit.host.Cleanup;
import gpuaudit.model.snapshot.Proc;
import java.io.File;
import java.nio.file.Path;

/** Removes empty cgroups of the live machine. */
record LiveCleanup(Root root) implements Cleanup {
  @Override
  public boolean isEmpty(Path cgroup) {
    return LocalFiles.value(root.resolve(cgroup.resolve("cgroup.procs")))
        .filter(String::isEmpty)
        .isPresent();
  }

  @Override
  public boolean isLeaf(Path cgroup) {
    File[] children = root.resolve(cgroup).toFile().listFiles(File::isDirectory);
    return children != null && children.length == 0;
  }

  @Override
  public boolean stillRuns(Proc process) {
    return new ProcReader(root)
        .mayRun(process.pid(), now -> now.startTicks() == process.startTicks());
  }

  @Override
  public void remove(Path cgroup) {
    root.resolve(cgroup).toFile().delete();
  }

  @Override
  public void removeTree(Path cgroup) {
    File[] children = root.resolve(cgroup).toFile().listFiles(File::isDirectory);
    for (File child : children == null ? new File[0] : children) {
      removeTree(cgroup.resolve(child.getName()));
    }
    remove(cgroup);
  }
}
