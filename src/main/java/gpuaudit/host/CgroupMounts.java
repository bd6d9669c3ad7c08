package gpuaudit.host;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import gpuaudit.model.Cgroups;
import gpuaudit.model.Words;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Where the cgroup hierarchies are mounted. Paths and directories are {@link RawPath} text. */
public final class CgroupMounts {
  private static final Pattern OCTAL_ESCAPE = Pattern.compile("\\\\([0-3][0-7]{2})");

  /** {@code root} is the cgroup that appears at {@code point}, as our cgroup namespace names it. */
  private record Mount(String root, String point, boolean unified, List<String> options) {}

  private final List<Mount> mounts;
  private final Proc self;
  private final Map<String, List<Mount>> byControllers = new ConcurrentHashMap<>();
  private final boolean hasV1;
  private final boolean hasV2;

  private CgroupMounts(List<Mount> mounts, Proc self) {
    this.mounts = mounts;
    this.self = self;
    hasV1 = top(1).isPresent();
    hasV2 = top(2).isPresent();
  }

  public static CgroupMounts read() throws IOException {
    Proc self =
        ProcessTable.read(Self.pid())
            .orElseThrow(() -> new IOException("/proc does not show this process"));
    byte[] mountinfo = HostFiles.bytes(Path.of("/proc/self/mountinfo"), HostFiles.TEXT_LIMIT);
    List<Mount> mounts = new ArrayList<>();
    for (String line : Words.split(new String(mountinfo, ISO_8859_1), '\n')) {
      int dash = line.indexOf(" - cgroup");
      if (dash < 0) {
        continue;
      }
      List<String> fields = Words.split(line, ' ');
      Mount mount =
          new Mount(
              unescape(fields.get(3)),
              unescape(fields.get(4)),
              line.startsWith(" - cgroup2 ", dash),
              Words.split(fields.get(fields.size() - 1), ','));
      if (isVisible(mount, fields.get(2))) {
        mounts.add(mount);
      }
    }
    // The widest view first. Among equals the last mounted, which is the one on top.
    Collections.reverse(mounts);
    mounts.sort(
        Comparator.comparing(mount -> mount.root().equals("/") ? 0 : mount.root().length()));
    return new CgroupMounts(mounts, self);
  }

  /** A mount stays listed after something else has been mounted over it. */
  private static boolean isVisible(Mount mount, String device) {
    try {
      long number = (Long) Files.getAttribute(RawPath.toPath(mount.point()), "unix:dev");
      return device.equals("0:" + ((number & 0xff) | ((number >> 12) & 0xfff00)));
    } catch (IOException e) {
      return false;
    }
  }

  private static String unescape(String field) {
    return RawPath.encodeBytes(
        OCTAL_ESCAPE
            .matcher(field)
            .replaceAll(
                escape ->
                    Matcher.quoteReplacement(
                        String.valueOf((char) Integer.parseInt(escape.group(1), 8)))));
  }

  /** "v1", "v2", "hybrid" or "none". */
  public String layout() {
    return hasV2 ? (hasV1 ? "hybrid" : "v2") : (hasV1 ? "v1" : "none");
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
      Optional<String> dir = resolve(mount, controllers, path);
      if (dir.isPresent()) {
        return dir;
      }
    }
    return Optional.empty();
  }

  /** Turns a directory under any cgroup mount into a cgroup's path, and leaves other text alone. */
  public String pathOf(String typed) {
    String text = "/" + String.join("/", Words.split(RawPath.encode(typed), '/'));
    return mounts.stream()
        .filter(mount -> Cgroups.within(text, mount.point()))
        .max(Comparator.comparing(mount -> mount.point().length()))
        .map(
            mount ->
                "/"
                    + String.join(
                        "/",
                        Words.split(mount.root() + text.substring(mount.point().length()), '/')))
        .orElse(text);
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

  /** Whether root made this cgroup. Under their own systemd, users make cgroups of any name. */
  public boolean isRoots(String controllers, String path) {
    return directory(controllers, path)
        .flatMap(dir -> Stat.of(RawPath.toPath(dir)))
        .filter(stat -> stat.mode().uid() == 0)
        .isPresent();
  }

  /**
   * Matches a process's cgroup in any hierarchy. The pattern's group "parent" must be root's. The
   * function tries each set of cgroups once, however many processes are there.
   *
   * @param hint a quick test that every matching path passes
   */
  public Function<Proc, Optional<Matcher>> belowRoot(Predicate<String> hint, Pattern pattern) {
    IdentityHashMap<Map<String, String>, Optional<Matcher>> known = new IdentityHashMap<>();
    return process ->
        known.computeIfAbsent(process.cgroups(), cgroups -> match(cgroups, hint, pattern));
  }

  private Optional<Matcher> match(
      Map<String, String> cgroups, Predicate<String> hint, Pattern pattern) {
    for (Map.Entry<String, String> cgroup : cgroups.entrySet()) {
      if (hint.test(cgroup.getValue())) {
        Matcher match = pattern.matcher(cgroup.getValue());
        if (match.matches()
            && isRoots(
                cgroup.getKey(), match.group("parent").isEmpty() ? "/" : match.group("parent"))) {
          return Optional.of(match);
        }
      }
    }
    return Optional.empty();
  }

  private static String controllersOf(int version) {
    return version == 1 ? "devices" : "";
  }

  private List<Mount> mountsOf(String controllers) {
    return byControllers.computeIfAbsent(
        controllers,
        key ->
            mounts.stream()
                .filter(
                    mount ->
                        key.isEmpty()
                            ? mount.unified()
                            : !mount.unified()
                                && mount.options().containsAll(Words.split(key, ',')))
                .toList());
  }

  private Optional<String> resolve(Mount mount, String controllers, String path) {
    if (Cgroups.within(path, mount.root())) {
      String below = mount.root().equals("/") ? path : path.substring(mount.root().length());
      if (!Cgroups.within(below, "/..")) {
        return Optional.of(below.equals("/") ? mount.point() : mount.point() + below);
      }
    }
    if (!mount.root().matches("(/\\.\\.)+")) {
      return Optional.empty();
    }
    // Mounted from above our cgroup namespace, whose root is the directory that leads to us.
    String own =
        controllers.equals("devices") ? self.devicesCgroup() : self.cgroups().get(controllers);
    return namespaceRoot(Path.of(mount.point()), mount.root().length() / 3, own + "/cgroup.procs")
        .map(root -> Path.of(root + path).normalize().toString())
        .filter(dir -> Cgroups.within(dir, mount.point()));
  }

  private Optional<String> namespaceRoot(Path dir, int depth, String ownProcs) {
    if (depth == 0) {
      String root = RawPath.encode(dir.toString());
      return HostFiles.value(RawPath.toPath(root + ownProcs))
          .filter(pids -> Words.split(pids, '\n').contains(String.valueOf(self.pid())))
          .map(pids -> root);
    }
    try {
      return HostFiles.list(dir).stream()
          .flatMap(child -> namespaceRoot(child, depth - 1, ownProcs).stream())
          .findFirst();
    } catch (IOException e) {
      return Optional.empty();
    }
  }
}
