package gpuaudit.command.accept;

import gpuaudit.audit.reach.Decision;
import gpuaudit.text.Words;
import java.nio.file.Path;
import java.util.List;

/** Reads pam_access's table, as far as it is about logins over the network. */
final class AccessConf {
  static final Path FILE = Path.of("/etc/security/access.conf");

  private AccessConf() {}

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
