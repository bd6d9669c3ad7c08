package gpuaudit.command.accept;

import gpuaudit.audit.reach.Decision;
import gpuaudit.host.Excerpt;
import gpuaudit.host.Host;
import gpuaudit.text.Words;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Reads pam_access's table, as far as it is about logins over the network. */
final class AccessConf {
  private static final Path FILE = Path.of("/etc/security/access.conf");
  private static final Path MORE = Path.of("/etc/security/access.d");

  private AccessConf() {}

  /** {@code named} is the module's accessfile=, which takes the place of all the usual files. */
  static Decision admits(Host host, @Nullable String named, String user, List<String> groups) {
    try {
      List<Path> files = new ArrayList<>(List.of(named == null ? FILE : Path.of(named)));
      if (named == null) {
        host.list(MORE).stream()
            .filter(file -> file.toString().endsWith(".conf"))
            .forEach(files::add);
      }
      StringBuilder table = new StringBuilder();
      for (Path file : files) {
        table.append(host.read(file, Excerpt.WHOLE).orElse("")).append('\n');
      }
      return admits(table.toString(), user, groups);
    } catch (IOException | UncheckedIOException unreadable) {
      return Decision.UNKNOWN;
    }
  }

  /** It denies only a user whom it refuses from everywhere. Unknown where a netgroup decides. */
  static Decision admits(String table, String user, List<String> groups) {
    for (String line :
        table.lines().map(String::strip).filter(each -> each.matches("[+-].*")).toList()) {
      String[] fields = line.split("\\s*:\\s*", 3);
      if (fields.length < 3
          || words(fields[2]).stream()
              .allMatch(origin -> origin.matches("LOCAL|crond?|tty\\d*|:\\d+"))) {
        continue;
      }
      if (fields[1].contains("@")) {
        return Decision.UNKNOWN;
      }
      if (names(words(fields[1]), user, groups)) {
        if (fields[0].equals("+")) {
          return Decision.ALLOW;
        }
        if (fields[2].equals("ALL") || fields[2].equals("ALL EXCEPT LOCAL")) {
          return Decision.DENY;
        }
      }
    }
    return Decision.ALLOW;
  }

  private static boolean names(List<String> list, String user, List<String> groups) {
    int except = list.indexOf("EXCEPT");
    if (except >= 0) {
      return names(list.subList(0, except), user, groups)
          && !names(list.subList(except + 1, list.size()), user, groups);
    }
    return list.stream()
        .anyMatch(
            word ->
                word.equals("ALL")
                    || word.equals(user)
                    || groups.contains(word.replaceAll("[()]", "")));
  }

  private static List<String> words(String field) {
    return Words.split(field.replaceAll("[,\\t]", " "), ' ');
  }
}
