package gpuaudit.scheduler;

import gpuaudit.host.Stat;
import gpuaudit.model.snapshot.RawPath;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Finds jobs by their cgroups alone. A job on several nodes holds its GPUs on each, also while it
 * runs nothing there. A scheduler's files would not do, since they outlive a reboot.
 */
public final class JobCgroups {
  private JobCgroups() {}

  /**
   * The matches among the cgroups that lie so many levels below {@code top}, in any hierarchy.
   * There are none unless {@link NodeView#everyAllocation} asks for them.
   */
  public static List<Matcher> below(String top, int levels, Pattern job, NodeView view)
      throws IOException {
    Set<String> paths = new TreeSet<>();
    if (view.everyAllocation()) {
      for (String dir : view.mounts().directories(top)) {
        paths.addAll(below(top, RawPath.toPath(dir), levels, view));
      }
    }
    return paths.stream().map(job::matcher).filter(Matcher::matches).toList();
  }

  private static List<String> below(String path, Path dir, int levels, NodeView view)
      throws IOException {
    if (view.host().stat(dir).filter(Stat::isDirectory).isEmpty()) {
      return List.of();
    }
    if (levels == 0) {
      return List.of(path);
    }
    List<String> found = new ArrayList<>();
    for (Path entry : view.host().list(dir)) {
      found.addAll(below(path + "/" + entry.getFileName(), entry, levels - 1, view));
    }
    return found;
  }
}
