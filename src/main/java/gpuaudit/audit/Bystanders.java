package gpuaudit.audit;

import gpuaudit.host.Accounts;
import gpuaudit.host.CgroupMounts;
import gpuaudit.host.Deadline;
import gpuaudit.host.HostFiles;
import gpuaudit.host.Proc;
import gpuaudit.host.ProcessTable;
import gpuaudit.host.Self;
import gpuaudit.model.Origin;
import gpuaudit.model.Settings;
import gpuaudit.model.Words;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Tells ordinary users' processes from those that are never findings, and says how they came. */
final class Bystanders {
  /** These start things for users, so what runs under them is no service of root's. */
  private static final Pattern LOGIN = Pattern.compile("sshd?([-@].*)?|dropbear(@.*)?");

  private static final Pattern CRON = Pattern.compile("(?i)crond?|cronie|atd|anacron");
  private static final Pattern SCHEDULER =
      Pattern.compile(
          "slurmd.*|(.*_)?slurmstepd.*|condor.*|pbs.*|sge_?(execd|shepherd).*|gridengine.*|lsfd?|flux");
  private static final Pattern CONSOLE =
      Pattern.compile("(serial-|console-|container-)?getty(@.*)?");
  private static final Pattern CONTAINER =
      Pattern.compile("docker(-.*\\.scope)?|machine\\.slice|libpod_parent|kubepods(\\.slice)?");

  /** Setuid programs let a user make this line of descent as long as any other. */
  private static final int MAX_STARTERS = 32;

  private final ProcessTable processes;
  private final Function<Proc, Optional<Proc>> nearestPrivileged;
  private final Accounts accounts;
  private final Set<Long> staffUids = new HashSet<>();
  private final Set<Long> staffGids = new HashSet<>();
  private final List<String> exemptCgroups;
  private final Set<Long> admins = new HashSet<>();
  private final List<String> unknownNames = new ArrayList<>();

  Bystanders(
      ProcessTable processes,
      Accounts accounts,
      CgroupMounts mounts,
      Settings.Exempt exempt,
      Deadline deadline) {
    this.processes = processes;
    this.accounts = accounts;
    nearestPrivileged =
        processes.inheritance(
            processes.all().stream()
                .filter(Proc::privileged)
                .collect(Collectors.toMap(Proc::pid, Function.identity())));
    exemptCgroups = exempt.cgroups().stream().map(mounts::pathOf).toList();
    exempt
        .users()
        .forEach(
            name ->
                Accounts.id("passwd", name, deadline)
                    .ifPresentOrElse(staffUids::add, () -> unknownNames.add("user " + name)));
    exempt
        .groups()
        .forEach(
            name ->
                Accounts.id("group", name, deadline)
                    .ifPresentOrElse(staffGids::add, () -> unknownNames.add("group " + name)));

    // Whoever runs the scan: the login behind sudo or su, however it is recorded.
    processes
        .find(Self.pid())
        .ifPresent(self -> processes.ancestors(self).forEach(up -> admins.add(up.realUid())));
    Stream.concat(
            HostFiles.value(Path.of("/proc/self/loginuid")).stream(),
            Stream.ofNullable(System.getenv("SUDO_UID")))
        .filter(Words::isNumber)
        .forEach(uid -> admins.add(Long.valueOf(uid)));
  }

  /** Exempt users and groups that this node does not know. */
  List<String> unknownNames() {
    return unknownNames;
  }

  /** For a process in a job. */
  boolean isOrdinary(Proc process) {
    return !process.privileged()
        && accounts.isOrdinary(process.realUid())
        && !staffUids.contains(process.realUid())
        && staffGids.stream().noneMatch(process.credentials()::inGroup);
  }

  /** For a process outside every job: an ordinary user's, and neither the admin's nor exempt. */
  boolean isAnswerable(Proc process) {
    return isOrdinary(process)
        && !admins.contains(process.realUid())
        && exemptCgroups.stream().noneMatch(process::isWithin);
  }

  /** For a process outside every job: how it came there, or nothing if it is never a finding. */
  Optional<Origin> origin(Proc process) {
    if (!isAnswerable(process)) {
      return Optional.empty();
    }

    // Only what root set up counts: below user@.service a user makes cgroups of any name.
    List<String> parts =
        process.cgroups().values().stream()
            .flatMap(path -> upToUserManager(path).stream())
            .toList();
    List<String> starters =
        Stream.concat(
                parts.stream()
                    .filter(part -> part.endsWith(".service") || part.endsWith(".scope"))
                    .map(unit -> unit.substring(0, unit.lastIndexOf('.'))),
                privilegedAncestors(process).stream().map(Proc::name))
            .toList();
    Predicate<Pattern> startedBy =
        pattern -> starters.stream().anyMatch(pattern.asMatchPredicate());

    if (isMpsServer(process)) {
      return Optional.empty();
    }
    if (parts.stream().anyMatch(part -> part.startsWith("user@"))) {
      return Optional.of(Origin.USER_SYSTEMD);
    }
    if (startedBy.test(CRON)) {
      return Optional.of(Origin.CRON);
    }
    if (startedBy.test(SCHEDULER)) {
      return Optional.of(Origin.LEFT_OVER);
    }
    if (startedBy.test(LOGIN) || starters.stream().anyMatch(unit -> unit.startsWith("session-"))) {
      return Optional.of(Origin.SSH_NOT_ADOPTED);
    }
    boolean service =
        parts.stream()
            .anyMatch(part -> part.endsWith(".service") || CONTAINER.matcher(part).matches());
    return service && !startedBy.test(CONSOLE)
        ? Optional.empty()
        : Optional.of(Origin.UNKNOWN_ORIGIN);
  }

  /** {@code systemd --user} itself comes with every login, and runs nothing of the user's. */
  static boolean isBareUserManager(Proc process) {
    return process.cgroups().values().stream()
            .anyMatch(path -> path.matches(".*/user@\\d+\\.service/init\\.scope"))
        || (process.name().matches("systemd|\\(sd-pam\\)")
            && process.cgroups().values().stream()
                .anyMatch(path -> path.matches(".*/user@\\d+\\.service")));
  }

  /** Root's MPS daemon runs a server under each client's uid, often from a scheduler's prolog. */
  private boolean isMpsServer(Proc process) {
    Predicate<Proc> mps = each -> each.name().startsWith("nvidia-cuda-mps");
    return mps.test(process)
        && processes
            .find(process.parent())
            .filter(parent -> mps.test(parent) && parent.realUid() == 0)
            .isPresent();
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

  private static List<String> upToUserManager(String path) {
    List<String> parts = Words.split(path, '/');
    int manager =
        IntStream.range(0, parts.size())
            .filter(i -> parts.get(i).startsWith("user@"))
            .findFirst()
            .orElse(parts.size() - 1);
    return parts.subList(0, manager + 1);
  }
}
