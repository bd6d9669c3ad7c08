package gpuaudit.audit.attribute;

import gpuaudit.model.evidence.Basis;
import gpuaudit.model.evidence.Cgroups;
import gpuaudit.model.evidence.Manager;
import gpuaudit.model.snapshot.Proc;
import gpuaudit.model.snapshot.WellKnown;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * What the names of a process's cgroups say of it, in all hierarchies together. Below user@.service
 * a user makes cgroups of any name, so nothing there can excuse a process.
 *
 * @param levels each of its cgroups, and each above them
 * @param units the systemd services and scopes among those that root has named
 * @param slice the user whose slice it is in
 * @param unattributed set if it looks like a pod, a container or a job
 * @param top the cgroup that looks so
 */
record CgroupShape(
    List<String> levels,
    List<String> units,
    @Nullable Long slice,
    @Nullable Basis unattributed,
    @Nullable String top) {
  private static final Pattern SLICE = Pattern.compile("user-(\\d{1,10})\\.slice");
  private static final Pattern POD = Pattern.compile("(.*[-/])?pod[^/]+");
  private static final Pattern CONTAINER = Pattern.compile("(.*[-:])?\\p{XDigit}{64}(\\.scope)?");

  /** {@code own} are the auditor's levels. The container that we run in is no stranger. */
  static CgroupShape of(Proc process, Set<String> own) {
    List<String> levels =
        process.cgroups().values().stream()
            .distinct()
            .flatMap(path -> Cgroups.levels(path).stream())
            .distinct()
            .toList();
    List<String> units = new ArrayList<>();
    Long slice = null;
    Basis unattributed = null;
    String top = null;
    // The watcher of a container is in a cgroup like the container's, but is the engine's own.
    boolean watcher = levels.stream().anyMatch(level -> name(level).contains("conmon"));
    for (String level : levels) {
      String name = name(level);
      if (isBelowUserManager(level)) {
        if (unattributed == null && !watcher && (isContainer(name) || isSystemContainer(level))) {
          unattributed = Basis.ROOTLESS_CONTAINER;
          top = level;
        }
        continue;
      }
      if (name.endsWith(".service") || name.endsWith(".scope")) {
        units.add(name);
      }
      Matcher user = name.startsWith("user-") ? SLICE.matcher(name) : null;
      slice = user != null && user.matches() ? Long.valueOf(user.group(1)) : slice;
      if (unattributed == null && !watcher && !own.contains(level)) {
        unattributed = stranger(level, name);
        top = unattributed == null ? null : level;
      }
    }
    return new CgroupShape(levels, units, slice, unattributed, top);
  }

  private static @Nullable Basis stranger(String level, String name) {
    if (level.contains("kubepods")
        && (isContainer(name) || (!name.equals("kubepods") && POD.matcher(name).matches()))) {
      return Basis.UNKNOWN_POD;
    }
    if (isContainer(name)) {
      return Basis.UNKNOWN_CONTAINER;
    }
    Manager.Task task = Manager.taskAt(level).orElse(null);
    if (task != null) {
      return task.manager().setup() == null ? Basis.UNKNOWN_JOB : Basis.UNKNOWN_CONTAINER;
    }
    return WellKnown.JOB_CGROUPS.has(level) && !name.endsWith(".service")
        ? Basis.UNKNOWN_JOB
        : null;
  }

  private static boolean isContainer(String name) {
    return name.length() >= 64 && CONTAINER.matcher(name).matches();
  }

  private static boolean isSystemContainer(String level) {
    return Manager.taskAt(level).filter(task -> task.manager().setup() != null).isPresent();
  }

  private static String name(String level) {
    return level.substring(level.lastIndexOf('/') + 1);
  }

  private static boolean isBelowUserManager(String level) {
    int manager = level.indexOf("/user@");
    return manager >= 0 && level.indexOf('/', manager + 1) > 0;
  }

  /** "ssh" for "ssh.service". */
  static String stem(String unit) {
    return unit.substring(0, unit.lastIndexOf('.'));
  }

  boolean isRoots(String level) {
    return !isBelowUserManager(level);
  }

  boolean isUnderUserManager() {
    return units.stream().anyMatch(unit -> unit.startsWith("user@"));
  }

  /** The cgroup in which systemd --user itself runs, if this is it. */
  Optional<String> managersOwn() {
    return levels.stream()
        .filter(
            level ->
                level.contains("/user@")
                    && level.matches(".*/user@\\d+\\.service(/init\\.scope)?")
                    && levels.stream().noneMatch(other -> other.startsWith(level + "/")))
        .findFirst();
  }

  /** Sessions with a "c" in their number are a greeter's or su's, not a login's. */
  boolean isLoginOf(long uid) {
    return slice != null
        && slice == uid
        && units.stream().anyMatch(unit -> unit.matches("session-\\d+\\.scope"));
  }

  /** The system service that it runs in. A virtual machine's scope counts as one. */
  Optional<String> service() {
    return units.stream()
        .filter(
            unit ->
                (unit.endsWith(".service") && !unit.startsWith("user@"))
                    || unit.startsWith("machine-"))
        .reduce((outer, inner) -> inner);
  }
}
