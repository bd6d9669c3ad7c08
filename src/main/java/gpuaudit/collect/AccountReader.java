package gpuaudit.collect;

import gpuaudit.findings.Settings;
import gpuaudit.host.Deadline;
import gpuaudit.host.Excerpt;
import gpuaudit.host.Host;
import gpuaudit.snapshot.Account;
import gpuaudit.snapshot.CgroupMounts;
import gpuaudit.snapshot.Proc;
import gpuaudit.snapshot.ProcessTable;
import gpuaudit.snapshot.Staff;
import gpuaudit.snapshot.Users;
import gpuaudit.text.Words;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Looks up the users that have processes, and the exempt ones, in one batch. */
final class AccountReader {
  private static final Duration PATIENCE = Duration.ofSeconds(1);
  private static final Pattern UID_MIN = Pattern.compile("(?m)^\\s*UID_MIN\\s+(\\d{1,10})\\b");

  private AccountReader() {}

  static Users users(Host host, ProcessTable processes, Deadline deadline) {
    List<String> uids =
        processes.all().stream().map(Proc::realUid).distinct().map(String::valueOf).toList();
    Map<Long, Account> accounts = new HashMap<>();
    host.accounts(Account.Database.PASSWD, uids, deadline.atMost(PATIENCE))
        .found()
        .values()
        .forEach(account -> accounts.put(account.id(), account));
    Matcher setting =
        UID_MIN.matcher(
            host.value(Path.of("/etc/login.defs"), Excerpt.matching(UID_MIN)).orElse(""));
    return new Users(accounts, setting.find() ? Long.parseLong(setting.group(1)) : 1000);
  }

  static Staff staff(
      Host host,
      Settings.Exempt exempt,
      ProcessTable processes,
      CgroupMounts mounts,
      Deadline deadline) {
    List<String> unknown = new ArrayList<>();
    Set<Long> uids =
        ids(
            host,
            Account.Database.PASSWD,
            exempt.users(),
            deadline,
            name -> unknown.add("user " + name));
    Set<Long> gids =
        ids(
            host,
            Account.Database.GROUP,
            exempt.groups(),
            deadline,
            name -> unknown.add("group " + name));

    // Whoever runs the scan: the login behind sudo or su, however it is recorded.
    Set<Long> admins = new HashSet<>();
    processes
        .find(host.auditor().pid())
        .ifPresent(self -> processes.ancestors(self).forEach(up -> admins.add(up.realUid())));
    Stream.concat(
            host.value(Path.of("/proc/self/loginuid")).stream(), host.variable("SUDO_UID").stream())
        .filter(Words::isNumber)
        .forEach(uid -> admins.add(Long.valueOf(uid)));
    return new Staff(
        uids, gids, exempt.cgroups().stream().map(mounts::pathOf).toList(), admins, unknown);
  }

  private static Set<Long> ids(
      Host host,
      Account.Database database,
      List<String> keys,
      Deadline deadline,
      Consumer<String> unknown) {
    List<String> names = keys.stream().filter(key -> !Words.isNumber(key)).toList();
    Account.Lookup lookup =
        names.isEmpty()
            ? new Account.Lookup(Map.of(), null)
            : host.accounts(database, names, deadline.atMost(PATIENCE));
    Set<Long> ids = new HashSet<>();
    for (String key : keys) {
      (Words.isNumber(key) ? Optional.of(Long.valueOf(key)) : lookup.get(key).map(Account::id))
          .ifPresentOrElse(ids::add, () -> unknown.accept(key));
    }
    return ids;
  }
}
