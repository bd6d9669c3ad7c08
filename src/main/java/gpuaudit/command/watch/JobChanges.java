package gpuaudit.command.watch;

import gpuaudit.host.ProcessFeed;
import gpuaudit.model.evidence.Credentials;
import gpuaudit.model.snapshot.Proc;
import java.io.UncheckedIOException;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Notices that a job may have started or ended, under any scheduler or none. A job's first process
 * is in a new cgroup or, where jobs have no cgroups, in a new session of a user. What a running job
 * forks is in neither. Only the list of pids is read every time, so an idle node costs little.
 */
final class JobChanges {
  /**
   * A process gets its job's cgroup and ids after its fork. So it is read again at each of its
   * first polls, and then at ever longer steps, up to this age.
   */
  private static final int LAST_READ = 64;

  private static final int ALWAYS_READ = 4;

  /** What the processes of one job or step have in common. */
  private record Placement(Map<String, String> cgroups, Credentials who, int session) {
    /** Root starts sessions all day, from cron and ssh, so only its cgroups count. */
    static Placement of(Proc process) {
      return process.realUid() == 0
          ? new Placement(process.cgroups(), Credentials.ROOT, 0)
          : new Placement(process.cgroups(), process.credentials(), process.session());
    }
  }

  /** Of a process that can't be read. That is a change too, and the audit says what is wrong. */
  private static final Placement UNREAD = new Placement(Map.of(), Credentials.ROOT, -1);

  /** {@code placement} is null for a kernel thread or a probe. */
  private record Known(long firstPoll, @Nullable Placement placement) {}

  private final Map<Integer, Known> processes = new HashMap<>();
  private Set<Placement> placements = Set.of();
  private long polls;

  /** Whether a placement has come into use, or gone out of use, since the last poll. */
  boolean poll(ProcessFeed feed) {
    polls++;
    List<Integer> pids = feed.pids();
    boolean any = false;
    for (Integer pid : pids) {
      Known known = processes.get(pid);
      if (known == null || isDue(polls - known.firstPoll())) {
        Placement placement = placementOf(pid, feed);
        if (known == null || !Objects.equals(placement, known.placement())) {
          processes.put(pid, new Known(known == null ? polls : known.firstPoll(), placement));
          any = true;
        }
      }
    }
    if (processes.size() > pids.size()) {
      any |= processes.keySet().retainAll(new HashSet<>(pids));
    }
    if (!any) {
      return false;
    }
    Set<Placement> before = placements;
    placements =
        processes.values().stream()
            .map(Known::placement)
            .filter(Objects::nonNull)
            .collect(Collectors.toSet());
    return !placements.equals(before);
  }

  private static @Nullable Placement placementOf(int pid, ProcessFeed feed) {
    try {
      return feed.read(pid).filter(process -> !process.isProbe()).map(Placement::of).orElse(null);
    } catch (UncheckedIOException e) {
      return UNREAD;
    }
  }

  private static boolean isDue(long age) {
    return age <= ALWAYS_READ || (age <= LAST_READ && Long.bitCount(age) == 1);
  }
}
