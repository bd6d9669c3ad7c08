package gpuaudit.audit.attribute;

import gpuaudit.model.evidence.Origin;
import gpuaudit.model.snapshot.Claim;
import gpuaudit.model.snapshot.Proc;
import gpuaudit.model.snapshot.ProcessTable;
import gpuaudit.model.snapshot.Snapshot;
import gpuaudit.model.snapshot.Users;
import gpuaudit.model.snapshot.WellKnown;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Which accounts are people's, and how a person's process came to be outside every job. */
final class People {
  /** Setuid programs let a user make this line of descent as long as any other. */
  private static final int MAX_STARTERS = 32;

  private final Snapshot snapshot;
  private final ProcessTable processes;
  private final Function<Proc, CgroupShape> shapes;
  private final Function<Proc, Optional<Proc>> nearestPrivileged;
  private final Set<Long> jobOwners = new HashSet<>();
  private final Set<Long> loggedIn = new HashSet<>();
  private final Map<String, Proc> managers = new HashMap<>();
  private final Map<String, Set<Long>> serviceUsers = new HashMap<>();
  private final IdentityHashMap<CgroupShape, Optional<String>> services = new IdentityHashMap<>();

  /** {@code outside} are the processes of no job. */
  People(
      Snapshot snapshot,
      List<Claim> claims,
      List<Proc> outside,
      Function<Proc, CgroupShape> shapes) {
    this.snapshot = snapshot;
    this.shapes = shapes;
    processes = snapshot.processes();
    nearestPrivileged =
        processes.inheritance(
            processes.all().stream()
                .filter(Proc::privileged)
                .collect(Collectors.toMap(Proc::pid, Function.identity())));
    // A container's uid is its image's choice.
    claims.stream()
        .filter(claim -> claim.workload() == null)
        .forEach(claim -> jobOwners.add(Claim.apparentOwner(claim.members())));
    for (Proc process : outside) {
      if (!process.privileged()) {
        if (isLogin(process)) {
          loggedIn.add(process.realUid());
        }
        shapes
            .apply(process)
            .managersOwn()
            .ifPresent(
                cgroup ->
                    managers.merge(
                        cgroup,
                        process,
                        (one, other) -> one.startTicks() <= other.startTicks() ? one : other));
      }
    }
  }

  /** An account that has a job or a login here, or a uid from UID_MIN up and a login shell. */
  boolean isPerson(Proc process) {
    long uid = process.realUid();
    Users users = snapshot.users();
    CgroupShape shape = shapes.apply(process);
    if (!users.isOrdinary(uid)) {
      return uid != Users.NOBODY
          && users.hasLoginShell(uid)
          && (hasJob(uid) || loggedIn.contains(uid));
    }
    // A uid without an account is a service's only where root has set it to be.
    return users.hasLoginShell(uid)
        || hasJob(uid)
        || isLogin(process)
        || users.isUnknown(uid)
        || (!users.hasAccount(uid)
            && (loggedIn.contains(uid)
                || shape.service().isEmpty()
                || originOf(process) != Origin.SYSTEM_SERVICE));
  }

  /** For a container, where a uid that has no account here is only the image's choice. */
  boolean hasPersonsAccount(Proc process) {
    return process.realUid() != 0
        && snapshot.users().hasAccount(process.realUid())
        && isPerson(process);
  }

  /** Whether systemd started a process of the service under another uid. */
  boolean runsAsAnother(String unit, long uid) {
    return serviceUsers.computeIfAbsent(unit, this::usersOf).stream().anyMatch(user -> user != uid);
  }

  private Set<Long> usersOf(String unit) {
    Predicate<Proc> inside =
        process -> shapes.apply(process).service().filter(unit::equals).isPresent();
    return processes.all().stream()
        .filter(inside)
        .filter(process -> !processes.hasParent(process, inside))
        .map(Proc::realUid)
        .collect(Collectors.toSet());
  }

  /** The service that a cgroup is in, unless that starts things for users, as sshd and cron do. */
  Optional<String> serviceOf(CgroupShape shape) {
    return services.computeIfAbsent(
        shape,
        first ->
            shape
                .service()
                .filter(
                    unit -> {
                      String name = CgroupShape.stem(unit);
                      return !WellKnown.LOGINS.has(name)
                          && !WellKnown.TIMERS.has(name)
                          && !WellKnown.CONSOLES.has(name);
                    }));
  }

  boolean hasJob(long uid) {
    return jobOwners.contains(uid);
  }

  private boolean isLogin(Proc process) {
    return shapes.apply(process).isLoginOf(process.realUid())
        || processes.hasParent(
            process, parent -> parent.privileged() && WellKnown.LOGINS.has(parent.name()));
  }

  /**
   * {@code systemd --user} comes with every login, and runs nothing of the user's. A name proves
   * nothing, but the manager is the first process in its cgroup, and root's systemd started it.
   */
  boolean isUserManager(Proc process) {
    Proc manager = shapes.apply(process).managersOwn().map(managers::get).orElse(null);
    return manager != null
        && processes.hasParent(manager, Proc::privileged)
        && (process.pid() == manager.pid()
            || (process.parent() == manager.pid() && process.name().equals("(sd-pam)")));
  }

  /**
   * Root's MPS daemon runs a server under each client's uid, often from a scheduler's prolog. The
   * server does the computing for the jobs.
   */
  static boolean isMpsServer(Proc process, ProcessTable processes) {
    Predicate<Proc> mps = each -> each.name().startsWith("nvidia-cuda-mps");
    return mps.test(process)
        && processes.hasParent(process, parent -> parent.realUid() == 0 && mps.test(parent));
  }

  Origin originOf(Proc process) {
    CgroupShape shape = shapes.apply(process);
    if (shape.isUnderUserManager()) {
      return Origin.USER_SYSTEMD;
    }
    List<String> starters =
        Stream.concat(
                shape.units().stream().map(CgroupShape::stem),
                privilegedAncestors(process).stream().map(Proc::name))
            .toList();
    if (starters.stream().anyMatch(WellKnown.TIMERS::has)) {
      return Origin.CRON;
    }
    if (starters.stream()
        .anyMatch(
            name ->
                snapshot.schedulers().stream().anyMatch(scheduler -> scheduler.isDaemon(name)))) {
      return Origin.LEFT_OVER;
    }
    if (starters.stream()
        .anyMatch(name -> WellKnown.LOGINS.has(name) || name.startsWith("session-"))) {
      return Origin.SSH_NOT_ADOPTED;
    }
    return shape.service().isPresent() && starters.stream().noneMatch(WellKnown.CONSOLES::has)
        ? Origin.SYSTEM_SERVICE
        : Origin.UNKNOWN_ORIGIN;
  }

  private List<Proc> privilegedAncestors(Proc process) {
    List<Proc> line = new ArrayList<>();
    Optional<Proc> up = nearestPrivileged.apply(process);
    while (up.isPresent() && line.size() < MAX_STARTERS) {
      line.add(up.get());
      up = processes.find(up.get().parent()).flatMap(nearestPrivileged);
    }
    return line;
  }
}
