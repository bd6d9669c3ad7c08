package gpuaudit.host;

import gpuaudit.model.Words;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Users and groups. The local files come first; getent covers LDAP and the like. */
public final class Accounts {
  private static final Duration LOOKUP = Duration.ofSeconds(1);
  private static final long NOBODY = 65534;
  private static final long FIRST_DYNAMIC = 61184;
  private static final long LAST_DYNAMIC = 65519;

  private final Map<Long, String> names = new HashMap<>();
  private final long uidMin;

  public Accounts() {
    remember(HostFiles.value(Path.of("/etc/passwd")).orElse(""));
    Matcher setting =
        Pattern.compile("(?m)^\\s*UID_MIN\\s+(\\d{1,10})\\b")
            .matcher(HostFiles.value(Path.of("/etc/login.defs")).orElse(""));
    uidMin = setting.find() ? Long.parseLong(setting.group(1)) : 1000;
  }

  /** A person, as opposed to root, a system account, nobody or one of systemd's dynamic users. */
  public boolean isOrdinary(long uid) {
    return uid >= Math.max(uidMin, 1)
        && uid != NOBODY
        && (uid < FIRST_DYNAMIC || uid > LAST_DYNAMIC);
  }

  /** Looks up, in one call, those that the local file lacks. */
  public synchronized void learn(Collection<Long> uids, Deadline deadline) {
    if (names.keySet().containsAll(uids)) {
      return;
    }
    List<Long> unknown = uids.stream().distinct().filter(uid -> !names.containsKey(uid)).toList();
    remember(getent("passwd", unknown.stream().map(String::valueOf).toList(), deadline));
    unknown.forEach(uid -> names.putIfAbsent(uid, String.valueOf(uid)));
  }

  /** The number itself if the name is not known. */
  public synchronized String name(long uid) {
    return names.getOrDefault(uid, String.valueOf(uid));
  }

  /** The id behind a name or a number; {@code database} is "passwd" or "group". */
  public static Optional<Long> id(String database, String name, Deadline deadline) {
    if (Words.isNumber(name)) {
      return Optional.of(Long.valueOf(name));
    }
    return entry(database, name, deadline).map(fields -> Long.valueOf(fields.get(2)));
  }

  /** The colon-separated fields of a user or group, found by name or number. */
  public static Optional<List<String>> entry(String database, String key, Deadline deadline) {
    Predicate<List<String>> wanted =
        fields -> fields.get(0).equals(key) || fields.get(2).equals(key);
    return entries(HostFiles.value(Path.of("/etc", database)).orElse(""))
        .filter(wanted)
        .findFirst()
        .or(() -> entries(getent(database, List.of(key), deadline)).findFirst());
  }

  private void remember(String passwd) {
    entries(passwd)
        .forEach(fields -> names.putIfAbsent(Long.valueOf(fields.get(2)), fields.get(0)));
  }

  private static Stream<List<String>> entries(String text) {
    return Words.split(text, '\n').stream()
        .map(line -> List.of(line.split(":", -1)))
        .filter(fields -> fields.size() > 3 && Words.isNumber(fields.get(2)));
  }

  private static String getent(String database, List<String> keys, Deadline deadline) {
    try {
      String[] arguments =
          Stream.concat(Stream.of(database, "--"), keys.stream()).toArray(String[]::new);
      return Subprocess.tool(deadline.share(0.5).atMost(LOOKUP), "getent", arguments).out();
    } catch (IOException e) {
      return "";
    }
  }
}
