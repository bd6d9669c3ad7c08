package gpuaudit.attribute;

import gpuaudit.evidence.Origin;
import gpuaudit.snapshot.Proc;
import gpuaudit.snapshot.Snapshot;
import gpuaudit.text.Words;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Tells ordinary users' processes from those that are never findings, and says how they came. */
final class ProcessClassifier {
  /** These start things for users, so what runs under them is no service of root's. */
  private static final Pattern LOGIN = Pattern.compile("sshd?([-@].*)?|dropbear(@.*)?");

  private static final Pattern CRON = Pattern.compile("(?i)crond?|cronie|atd|anacron");
  private static final Pattern OTHER_SCHEDULER = Pattern.compile("lsfd?|flux");
  private static final Pattern CONSOLE =
      Pattern.compile("(serial-|console-|container-)?getty(@.*)?");
  private static final Pattern CONTAINER =
      Pattern.compile("docker(-.*\\.scope)?|machine\\.slice|libpod_parent|kubepods(\\.slice)?");

  /** Setuid programs let a user make this line of descent as long as any other. */
  private static final int MAX_STARTERS = 32;

  private final Snapshot snapshot;
  private final JobOwnership ownership;
  private final Function<Proc, Optional<Proc>> nearestPrivileged;

  ProcessClassifier(Snapshot snapshot, JobOwnership ownership) {
    this.snapshot = snapshot;
    this.ownership = ownership;
    nearestPrivileged =
        snapshot
            .processes()
            .inheritance(
                snapshot.processes().all().stream()
                    .filter(Proc::privileged)
                    .collect(Collectors.toMap(Proc::pid, Function.identity())));
  }

  /** Null in a job, on a node that nothing schedules, and for whatever is never a finding. */
  @Nullable Origin originOf(Proc process) {
    if (!ownership.isScheduled()
        || ownership.claimOf(process).isPresent()
        || ownership.isTheSitesOwn(process)) {
      return null;
    }
    Optional<Origin> strayed = ownership.strayed(process);
    if (strayed.equals(Optional.of(Origin.CONTAINER))) {
      // Many images run as some uid 1000. It is a user's container only if that is an account here.
      return isAnswerable(process) && snapshot.users().hasAccount(process.realUid())
          ? Origin.CONTAINER
          : null;
    }
    return strayed.filter(origin -> isOrdinary(process)).or(() -> origin(process)).orElse(null);
  }

  /** Whether a GPU that it holds is an ordinary user's doing. */
  boolean isOrdinaryHolder(Proc process) {
    return ownership
        .claimOf(process)
        .map(claim -> claim.isJudged() && isOrdinary(process) && !claim.staff().contains(process))
        .orElseGet(
            () ->
                originOf(process) != null
                    || (!ownership.isScheduled() && origin(process).isPresent()));
  }

  /** {@code systemd --user} itself comes with every login, and runs nothing of the user's. */
  static boolean isBareUserManager(Proc process) {
    return process.cgroups().values().stream()
            .anyMatch(path -> path.matches(".*/user@\\d+\\.service/init\\.scope"))
        || (process.name().matches("systemd|\\(sd-pam\\)")
            && process.cgroups().values().stream()
                .anyMatch(path -> path.matches(".*/user@\\d+\\.service")));
  }

  private boolean isOrdinary(Proc process) {
    return !process.privileged()
        && snapshot.users().isOrdinary(process.realUid())
        && !snapshot.staff().uids().contains(process.realUid())
        && snapshot.staff().gids().stream().noneMatch(process.credentials()::inGroup);
  }

  private boolean isAnswerable(Proc process) {
    return isOrdinary(process)
        && !snapshot.staff().admins().contains(process.realUid())
        && snapshot.staff().cgroups().stream().noneMatch(process::isWithin);
  }

  private Optional<Origin> origin(Proc process) {
    if (!isAnswerable(process) || isMpsServer(process)) {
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
    if (parts.stream().anyMatch(part -> part.startsWith("user@"))) {
      return Optional.of(Origin.USER_SYSTEMD);
    }
    if (startedBy.test(CRON)) {
      return Optional.of(Origin.CRON);
    }
    if (startedBy.test(OTHER_SCHEDULER)
        || snapshot.schedulers().stream()
            .anyMatch(scheduler -> starters.stream().anyMatch(scheduler::isDaemon))) {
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

  /** Root's MPS daemon runs a server under each client's uid, often from a scheduler's prolog. */
  private boolean isMpsServer(Proc process) {
    Predicate<Proc> mps = each -> each.name().startsWith("nvidia-cuda-mps");
    return mps.test(process)
        && snapshot
            .processes()
            .find(process.parent())
            .filter(parent -> mps.test(parent) && parent.realUid() == 0)
            .isPresent();
  }

  private List<Proc> privilegedAncestors(Proc process) {
    List<Proc> line = new ArrayList<>();
    Optional<Proc> up = nearestPrivileged.apply(process);
    while (up.isPresent() && line.size() < MAX_STARTERS) {
      line.add(up.get());
      up = snapshot.processes().find(up.get().parent()).flatMap(nearestPrivileged);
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
