package gpuaudit.node.cgroup;

import gpuaudit.host.Excerpt;
import gpuaudit.host.Host;
import gpuaudit.model.evidence.Cgroups;
import gpuaudit.model.snapshot.CgroupMounts;
import gpuaudit.model.snapshot.Proc;
import gpuaudit.model.snapshot.ProcessTable;
import gpuaudit.model.snapshot.RawPath;
import gpuaudit.text.Words;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.IntFunction;
import java.util.function.IntPredicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Reads where the cgroup hierarchies are mounted. */
public final class MountReader {
  private static final Pattern CGROUP_LINE = Pattern.compile("(?m)^.* - cgroup2? .*$");
  private static final Pattern OCTAL_ESCAPE = Pattern.compile("\\\\([0-3][0-7]{2})");

  private final Host host;
  private final Proc self;

  private MountReader(Host host, Proc self) {
    this.host = host;
    this.self = self;
  }

  public static CgroupMounts read(Host host, ProcessTable processes) throws IOException {
    Proc self =
        processes
            .find(host.auditor().pid())
            .orElseThrow(() -> new IOException("/proc does not show this process"));
    MountReader reader = new MountReader(host, self);
    List<CgroupMounts.Mount> mounts = new ArrayList<>();
    Set<String> seen = new HashSet<>();
    Map<String, UncheckedIOException> failures = new LinkedHashMap<>();
    for (String line :
        Words.split(
            host.text(Path.of("/proc/self/mountinfo"), Excerpt.matching(CGROUP_LINE)), '\n')) {
      if (line.contains(" - cgroup")) {
        String hierarchy = Words.split(line, ' ').get(2);
        try {
          Optional<CgroupMounts.Mount> mount = reader.mount(line);
          mount.ifPresent(mounts::add);
          mount.ifPresent(found -> seen.add(hierarchy));
        } catch (UncheckedIOException e) {
          failures.putIfAbsent(hierarchy, e);
        }
      }
    }
    // A second mount may lie below a user's FUSE mount, which is closed to root. One is enough.
    failures.keySet().removeAll(seen);
    if (!failures.isEmpty()) {
      throw failures.values().iterator().next();
    }
    // The widest view first. Among equals the last mounted, which is the one on top.
    Collections.reverse(mounts);
    mounts.sort(
        Comparator.comparing(mount -> mount.root().equals("/") ? 0 : mount.root().length()));
    return new CgroupMounts(mounts, self);
  }

  /** Where a probe goes to try a cgroup that has no process; nothing if there is no such cgroup. */
  public static Optional<Cgroups> locate(Host host, CgroupMounts mounts, String path) {
    IntPredicate exists =
        version ->
            mounts
                .directory(version, path)
                .filter(dir -> host.exists(RawPath.toPath(dir + "/cgroup.procs")))
                .isPresent();
    IntFunction<@Nullable String> in =
        version -> exists.test(version) ? path : mounts.top(version).isPresent() ? "/" : null;
    return exists.test(1) || exists.test(2)
        ? Optional.of(new Cgroups(in.apply(1), in.apply(2)))
        : Optional.empty();
  }

  private Optional<CgroupMounts.Mount> mount(String line) {
    List<String> fields = Words.split(line, ' ');
    CgroupMounts.Mount mount =
        new CgroupMounts.Mount(
            unescape(fields.get(3)),
            unescape(fields.get(4)),
            line.contains(" - cgroup2 "),
            Words.split(fields.get(fields.size() - 1), ','),
            null);
    // A mount stays listed after something else has been mounted over it.
    if (host.stat(RawPath.toPath(mount.point()))
        .filter(stat -> stat.filesystem().equals(fields.get(2)))
        .isEmpty()) {
      return Optional.empty();
    }
    if (!mount.root().startsWith("/..") || !mount.root().matches("(/\\.\\.)+")) {
      return Optional.of(mount);
    }
    // Mounted from above our cgroup namespace, whose root is the directory that leads to us.
    String root =
        self.cgroups().entrySet().stream()
            .filter(own -> mount.isOf(own.getKey()))
            .flatMap(
                own ->
                    namespaceRoot(
                        Path.of(mount.point()),
                        mount.root().length() / 3,
                        own.getValue() + "/cgroup.procs")
                        .stream())
            .findFirst()
            .orElse(null);
    return Optional.of(
        new CgroupMounts.Mount(
            mount.root(), mount.point(), mount.unified(), mount.options(), root));
  }

  private Optional<String> namespaceRoot(Path dir, int depth, String ownProcs) {
    if (depth == 0) {
      String root = RawPath.encode(dir.toString());
      return host.ifReadable(RawPath.toPath(root + ownProcs), Excerpt.WHOLE)
          .filter(pids -> Words.split(pids, '\n').contains(String.valueOf(self.pid())))
          .map(pids -> root);
    }
    try {
      return host.list(dir).stream()
          .flatMap(child -> namespaceRoot(child, depth - 1, ownProcs).stream())
          .findFirst();
    } catch (IOException e) {
      return Optional.empty();
    }
  }

  private static String unescape(String field) {
    return RawPath.encode(
        OCTAL_ESCAPE
            .matcher(field)
            .replaceAll(
                escape ->
                    Matcher.quoteReplacement(
                        String.valueOf((char) Integer.parseInt(escape.group(1), 8)))));
  }
}
