package gpuaudit.scheduler;

import gpuaudit.host.AnswerCache;
import gpuaudit.host.Budget;
import gpuaudit.host.Deadline;
import gpuaudit.host.Host;
import gpuaudit.model.evidence.Inventory;
import gpuaudit.model.evidence.JobId;
import gpuaudit.model.snapshot.Account;
import gpuaudit.model.snapshot.CgroupMounts;
import gpuaudit.model.snapshot.Proc;
import gpuaudit.model.snapshot.ProcessTable;
import gpuaudit.model.snapshot.RawPath;
import gpuaudit.model.snapshot.SchedulerNames;
import gpuaudit.model.snapshot.Users;
import gpuaudit.node.process.Daemon;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * What a scheduler is shown of the node.
 *
 * @param withMigUuids the same inventory with MIG UUIDs, at the price of running nvidia-smi
 * @param schedulers the names of every scheduler, by which an engine knows a job's container
 * @param everyAllocation jobs that have no process here are wanted too, even at the cost of more
 *     questions
 * @param doubted the jobs about which only a fresh answer will do
 */
public record NodeView(
    Host host,
    Inventory inventory,
    Supplier<Inventory> withMigUuids,
    ProcessTable processes,
    CgroupMounts mounts,
    Users users,
    List<SchedulerNames> schedulers,
    AnswerCache answers,
    Set<JobId> doubted,
    boolean everyAllocation,
    Deadline deadline) {
  /**
   * Only a user nests cgroups so deep, and must not make the reading of a scheduler fail with them.
   */
  private static final int PATH_MAX = 4096;

  /** A job's owner may have no process, and then has not been looked up yet. */
  public String userName(long uid) {
    boolean known =
        users.hasAccount(uid)
            || processes.all().stream().anyMatch(process -> process.realUid() == uid);
    return known
        ? users.name(uid)
        : user(String.valueOf(uid)).map(Account::name).orElse(String.valueOf(uid));
  }

  public Optional<Account> user(String key) {
    return host.accounts(Account.Database.PASSWD, List.of(key), Budget.ACCOUNTS.of(deadline))
        .get(key);
  }

  public Optional<Daemon> daemon(String name) {
    return Daemon.oldest(host, processes, name);
  }

  /** Whether root made this cgroup. Under their own systemd, users make cgroups of any name. */
  public boolean isRoots(String controllers, String path) {
    return mounts
        .directory(controllers, path)
        .filter(dir -> dir.length() < PATH_MAX)
        .flatMap(dir -> host.stat(RawPath.toPath(dir)))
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
    if (!processes.anyCgroup(hint)) {
      return process -> Optional.empty();
    }
    IdentityHashMap<Map<String, String>, Optional<Matcher>> known = new IdentityHashMap<>();
    return process ->
        known.computeIfAbsent(process.cgroups(), cgroups -> match(cgroups, hint, pattern));
  }

  /** Hands over each process that {@link #belowRoot} matches. */
  public void eachBelowRoot(
      Predicate<String> hint, Pattern pattern, BiConsumer<Proc, Matcher> taker) {
    if (processes.anyCgroup(hint)) {
      Function<Proc, Optional<Matcher>> cgroup = belowRoot(hint, pattern);
      processes
          .all()
          .forEach(process -> cgroup.apply(process).ifPresent(it -> taker.accept(process, it)));
    }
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

  /** Changes whenever GPUs or MIG instances do, for the keys of {@link AnswerCache}. */
  public String fingerprint() {
    return Integer.toHexString(
        inventory.gpus().stream()
            .map(gpu -> gpu.id().toString() + gpu.nodes())
            .toList()
            .hashCode());
  }
}
