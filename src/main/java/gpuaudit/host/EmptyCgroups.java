package gpuaudit.host;

import java.io.File;
import java.nio.file.Path;

/**
 * Removes cgroups. The kernel refuses any that has a process or a child, so nothing live is hit.
 */
public final class EmptyCgroups {
  private EmptyCgroups() {}

  /** Depth first. */
  public static void remove(Path dir) {
    File[] children = dir.toFile().listFiles(File::isDirectory);
    for (File child : children == null ? new File[0] : children) {
      remove(child.toPath());
    }
    removeLeaf(dir);
  }

  public static void removeLeaf(Path dir) {
    dir.toFile().delete();
  }
}
