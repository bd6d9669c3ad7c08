package gpuaudit.node.process;

import gpuaudit.host.Budget;
import gpuaudit.host.Deadline;
import gpuaudit.host.Excerpt;
import gpuaudit.host.Host;
import gpuaudit.model.settings.Settings;
import gpuaudit.model.snapshot.Account;
import gpuaudit.model.snapshot.CgroupMounts;
import gpuaudit.model.snapshot.ExemptAccounts;
import gpuaudit.model.snapshot.Proc;
import gpuaudit.model.snapshot.ProcessTable;
import gpuaudit.model.snapshot.Users;
import gpuaudit.text.Glob;
import gpuaudit.text.Words;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Future;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Looks up the users that have processes, and the exempt users and groups. Each is one batch. */
public final class AccountReader {
  private static final Pattern UID_MIN = Pattern.compile("(?m)^\\s*UID_MIN\\s+(\\d{1,10})\\b");

  /** systemd has a file here for each uid that it has allocated. */
  private static final Path DYNAMIC_UIDS = Path.of("/run/systemd/dynamic-uid");

  private final Host host;
  private final ProcessTable processes;
  private final Settings.Exempt exempt;
  private final Deadline deadline;
  private final Future<Account.Search> exemptUsers;
  private final Future<Account.Search> exemptGroups;

  /** It starts on the exempt names at once, since a directory may be slow. */
  public AccountReader(
      Host host, ProcessTable processes, Settings.Exempt exempt, Deadline deadline) {
    this.host = host;
    this.processes = processes;
    this.exempt = exempt;
    this.deadline = deadline;
    exemptUsers = start(Account.Database.PASSWD, names(exempt.users()));
    // A pattern can only be held against the names of the groups that are here.
    Stream<String> present =
        exempt.groups().stream().noneMatch(AccountReader::isPattern)
            ? Stream.of()
            : processes.groups().stream().map(String::valueOf);
    exemptGroups =
        start(
            Account.Database.GROUP,
            Stream.concat(names(exempt.groups()).stream(), present).toList());
  }

  public Users users() throws IOException {
    List<String> uids =
        processes.all().stream().map(Proc::realUid).distinct().map(String::valueOf).toList();
    Account.Search lookup =
        host.accounts(Account.Database.PASSWD, uids, Budget.ACCOUNTS.of(deadline));
    Map<Long, Account> accounts = new HashMap<>();
    lookup.found().values().forEach(account -> accounts.put(account.id(), account));
    Matcher setting =
        UID_MIN.matcher(
            host.value(Path.of("/etc/login.defs"), Excerpt.matching(UID_MIN)).orElse(""));
    Set<Long> dynamic =
        host.list(DYNAMIC_UIDS).stream()
            .map(file -> String.valueOf(file.getFileName()))
            .filter(Words::isNumber)
            .map(Long::valueOf)
            .collect(Collectors.toSet());
    return new Users(
        accounts,
        setting.find() ? Long.parseLong(setting.group(1)) : 1000,
        dynamic,
        lookup.failure());
  }

  public ExemptAccounts exempt(Users present, CgroupMounts mounts) throws IOException {
    Account.Search users = deadline.await("looking up the exempt users", exemptUsers);
    Account.Search groups = deadline.await("looking up the exempt groups", exemptGroups);
    List<String> unknown =
        Stream.concat(
                unknown("user ", exempt.users(), users), unknown("group ", exempt.groups(), groups))
            .toList();

    // Whoever runs the scan: the login behind sudo or su, however it is recorded.
    Set<Long> admins = new HashSet<>();
    processes
        .find(host.auditor().pid())
        .ifPresent(self -> processes.ancestors(self).forEach(up -> admins.add(up.realUid())));
    Stream.concat(
            host.ifReadable(Path.of("/proc/self/loginuid"), Excerpt.WHOLE).stream(),
            host.variable("SUDO_UID").stream())
        .filter(Words::isNumber)
        .forEach(uid -> admins.add(Long.valueOf(uid)));
    return new ExemptAccounts(
        exempt,
        ids(exempt.users(), users, present.accounts().values()),
        ids(exempt.groups(), groups, groups.found().values()),
        exempt.cgroups().stream().map(mounts::pathOf).toList(),
        admins,
        unknown,
        users.failure() == null ? groups.failure() : users.failure());
  }

  private Future<Account.Search> start(Account.Database database, List<String> keys) {
    Deadline patience = Budget.EXEMPTIONS.of(deadline);
    return deadline.start(
        () ->
            keys.isEmpty()
                ? new Account.Search(Map.of(), null)
                : host.accounts(database, keys, patience));
  }

  private static boolean isPattern(String entry) {
    return entry.contains("*");
  }

  private static List<String> names(List<String> entries) {
    return entries.stream().filter(entry -> !Words.isNumber(entry) && !isPattern(entry)).toList();
  }

  private static Stream<String> unknown(String kind, List<String> entries, Account.Search lookup) {
    return names(entries).stream()
        .filter(name -> lookup.failure() == null && lookup.get(name).isEmpty())
        .map(name -> kind + name);
  }

  private static Set<Long> ids(
      List<String> entries, Account.Search byName, Collection<Account> present) {
    Set<Long> ids = new HashSet<>();
    entries.stream().filter(Words::isNumber).forEach(number -> ids.add(Long.valueOf(number)));
    names(entries).forEach(name -> byName.get(name).ifPresent(account -> ids.add(account.id())));
    present.stream()
        .filter(account -> Glob.any(entries, account.name()))
        .forEach(account -> ids.add(account.id()));
    return ids;
  }
}
