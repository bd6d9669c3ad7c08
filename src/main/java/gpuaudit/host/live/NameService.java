package gpuaudit.host.live;

import gpuaudit.host.Command;
import gpuaudit.host.Deadline;
import gpuaudit.host.Excerpt;
import gpuaudit.host.Host;
import gpuaudit.model.snapshot.Account;
import gpuaudit.text.Errors;
import gpuaudit.text.Lists;
import gpuaudit.text.Words;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** Users and groups. The local files come first; getent covers LDAP and the like. */
final class NameService {
  /** How getent ends when the service has answered, and does not know one of the keys. */
  private static final int NOT_FOUND = 2;

  private NameService() {}

  static Account.Search lookUp(
      Host host, Account.Database database, Collection<String> keys, Deadline deadline) {
    String name = Words.kebab(database);
    Map<String, Account> found = new HashMap<>();
    take(host.ifReadable(Path.of("/etc", name), Excerpt.WHOLE).orElse(""), false, keys, found);
    List<String> open = keys.stream().distinct().filter(key -> !found.containsKey(key)).toList();
    if (open.isEmpty()) {
      return new Account.Search(found, null);
    }
    try {
      List<String> arguments = Lists.concat(List.of(name, "--"), open);
      Command.Result result =
          host.run(Command.of(host.require("getent", List.of()), arguments, Map.of()), deadline);
      take(result.out(), true, open, found);
      return new Account.Search(
          found, result.succeeded() || result.exitCode() == NOT_FOUND ? null : result.complaint());
    } catch (IOException e) {
      return new Account.Search(found, Errors.reason(e));
    }
  }

  private static void take(
      String entries, boolean fromDirectory, Collection<String> keys, Map<String, Account> found) {
    Map<String, Account> known = new HashMap<>();
    for (String line : Words.split(entries, '\n')) {
      String[] fields = line.split(":", -1);
      if (fields.length > 3 && Words.isNumber(fields[2])) {
        long id = Long.parseLong(fields[2]);
        Account account =
            fields.length > 6 && Words.isNumber(fields[3])
                ? new Account(fields[0], id, Long.parseLong(fields[3]), fields[5], fields[6])
                : new Account(fields[0], id, id, "/", "");
        known.putIfAbsent(fields[2], account);
        known.putIfAbsent(fields[0], account);
        known.putIfAbsent(plain(fields[0]), account);
      }
    }
    for (String key : keys) {
      Account account = known.getOrDefault(key, known.get(plain(key)));
      if (account != null && (account.answersTo(key) || fromDirectory)) {
        found.put(key, account);
      }
    }
  }

  /** A directory may answer in another letter case, and with or without its domain. */
  private static String plain(String name) {
    String local = name.substring(name.indexOf('\\') + 1);
    int at = local.indexOf('@');
    return (at < 0 ? local : local.substring(0, at)).toLowerCase(Locale.ROOT);
  }
}
