package gpuaudit.model.snapshot;

import gpuaudit.model.evidence.CgroupLayout;
import gpuaudit.model.evidence.Cgroups;
import gpuaudit.text.Words;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Where the cgroup hierarchies are mounted. Paths and directories are {@link RawPath} text. */
public final class CgroupMounts {

  /**
   * One mount.
   *
   * @param root the cgroup that appears at {@code point}, as our cgroup namespace names it
   * @param namespaceRoot where it is mounted from above our namespace, the directory of our "/"
   */
  public record Mount(
      String root,
      String point,
      boolean unified,
      List<String> options,
      @Nullable String namespaceRoot) {
    /** Whether it is of this hierarchy, named as {@link Proc#cgroups} does. */
    public boolean isOf(String controllers) {
      return controllers.isEmpty()
          ? unified
          : !unified && options.containsAll(Words.split(controllers, ','));
    }
  }

  private final List<Mount> mounts;
  private final Proc self;
  private final Map<String, List<Mount>> byControllers = new ConcurrentHashMap<>();
  private final boolean hasV1;
  private final boolean hasV2;

  /** Of mounts of one hierarchy the earlier is used. {@code self} is the auditor. */
  public CgroupMounts(List<Mount> mounts, Proc self) {
    this.mounts = mounts;
    this.self = self;
    hasV1 = top(1).isPresent();
    hasV2 = top(2).isPresent();
  }

  public CgroupLayout layout() {
    return hasV2
        ? (hasV1 ? CgroupLayout.HYBRID : CgroupLayout.V2)
        : (hasV1 ? CgroupLayout.V1 : CgroupLayout.NONE);
  }

  /** The directory of the highest cgroup that we can see in the devices (1) or v2 (2) hierarchy. */
  public Optional<String> top(int version) {
    return mountsOf(controllersOf(version)).stream().map(Mount::point).findFirst();
  }

  public Optional<String> directory(int version, String path) {
    return directory(controllersOf(version), path);
  }

  /** The directory of a cgroup, given its hierarchy as {@link Proc#cgroups} names it. */
  public Optional<String> directory(String controllers, String path) {
    for (Mount mount : mountsOf(controllers)) {
      Optional<String> dir = resolve(mount, path);
      if (dir.isPresent()) {
        return dir;
      }
    }
    return Optional.empty();
  }

  /** Turns a directory under any cgroup mount into a cgroup's path, and leaves other text alone. */
  public String pathOf(String typed) {
    String text = withSingleSlashes(RawPath.encode(typed));
    return mounts.stream()
        .filter(mount -> Cgroups.within(text, mount.point()))
        .max(Comparator.comparing(mount -> mount.point().length()))
        .map(mount -> withSingleSlashes(mount.root() + text.substring(mount.point().length())))
        .orElse(text);
  }

  private static String withSingleSlashes(String path) {
    return "/" + String.join("/", Words.split(path, '/'));
  }

  /**
   * The cgroups that decide a process's device access, or null if they could not be read. A
   * hierarchy that is not mounted is left out if the process is where we are in it, since a probe
   * is then there too.
   */
  public @Nullable Cgroups deciding(Proc process) {
    if (process.cgroups().isEmpty() && !self.cgroups().isEmpty()) {
      return null;
    }
    String v1 = process.devicesCgroup();
    String v2 = process.cgroups().get("");
    return new Cgroups(
        !hasV1 && Objects.equals(v1, self.devicesCgroup()) ? null : v1,
        !hasV2 && Objects.equals(v2, self.cgroups().get("")) ? null : v2);
  }

  /** The directories of this path in every hierarchy that is mounted. */
  public List<String> directories(String path) {
    return mounts.stream().flatMap(mount -> resolve(mount, path).stream()).toList();
  }

  /**
   * Whether something has moved a process out of its job. One that the scheduler never moved in is
   * still where its supervisor is.
   *
   * @param inJob whether a path is of the job's own cgroups
   */
  public boolean hasLeft(Proc process, Proc supervisor, Predicate<String> inJob) {
    Cgroups own = deciding(process);
    Cgroups above = deciding(supervisor);
    for (int version = 1; own != null && above != null && version <= 2; version++) {
      String path = own.in(version);
      if (path != null && !path.equals(above.in(version)) && !inJob.test(path)) {
        return true;
      }
    }
    return false;
  }

  private static String controllersOf(int version) {
    return version == 1 ? "devices" : "";
  }

  private List<Mount> mountsOf(String controllers) {
    return byControllers.computeIfAbsent(
        controllers, key -> mounts.stream().filter(mount -> mount.isOf(key)).toList());
  }

  private static Optional<String> resolve(Mount mount, String path) {
    if (Cgroups.within(path, mount.root())) {
      String below = mount.root().equals("/") ? path : path.substring(mount.root().length());
      if (!Cgroups.within(below, "/..")) {
        return Optional.of(below.equals("/") ? mount.point() : mount.point() + below);
      }
    }
    return Optional.ofNullable(mount.namespaceRoot())
        .map(root -> Path.of(root + path).normalize().toString())
        .filter(dir -> Cgroups.within(dir, mount.point()));
  }
}
