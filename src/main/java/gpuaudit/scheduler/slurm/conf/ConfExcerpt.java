package gpuaudit.scheduler.slurm.conf;

import gpuaudit.host.Aliases;
import gpuaudit.host.Excerpt;
import java.util.List;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.BiConsumer;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** What a bundle keeps of Slurm's configuration: the settings that we read, on their own lines. */
final class ConfExcerpt {
  static final Excerpt OF_FILE = Excerpt.of(ConfExcerpt::ofFile);

  private static final Set<String> HOSTS =
      Set.of("clustername", "nodename", "nodehostname", "nodeaddr", "nodes", "nodeset");
  private static final Set<String> VALUES =
      Set.of(
          "autodetect",
          "cgroupplugin",
          "constraindevices",
          "exclusive",
          "feature",
          "features",
          "file",
          "files",
          "gres",
          "grestypes",
          "killwait",
          "links",
          "multiplefiles",
          "name",
          "oversubscribe",
          "partitionname",
          "proctracktype",
          "prologflags",
          "slurmdlogfile",
          "realmemory",
          "selecttype",
          "selecttypeparameters",
          "shared",
          "slurmdspooldir",
          "taskplugin",
          "type",
          "unkillablesteptimeout");

  /** A fix points at the line on which one of these is commented out. */
  private static final Set<String> COMMENTS = Set.of("constraindevices", "grestypes", "taskplugin");

  private ConfExcerpt() {}

  /** Of the settings that slurmd's --conf gives. */
  static String ofPairs(List<ConfSetting> settings, Aliases aliases) {
    return settings.stream()
        .map(setting -> pair(setting.key(), value(setting, aliases)))
        .collect(Collectors.joining(" "));
  }

  private static String ofFile(String text, Aliases aliases) {
    ConfText parsed = ConfText.parse(text, "");
    TreeMap<Integer, String> lines = new TreeMap<>();
    BiConsumer<Integer, String> add =
        (line, words) -> lines.merge(line, words, (had, more) -> had + " " + more);
    for (ConfText.Statement statement : parsed.statements()) {
      switch (statement.kind()) {
        case INCLUDE -> add.accept(statement.line(), "Include " + included(statement));
        case HAS_NUL -> add.accept(statement.line(), "\0");
        case MALFORMED -> add.accept(statement.line(), "?");
        case SETTINGS -> addSettings(statement.settings(), aliases, add);
      }
    }
    parsed.comments().stream()
        .filter(comment -> COMMENTS.contains(comment.key()))
        .collect(
            Collectors.groupingBy(
                ConfSetting::line,
                Collectors.mapping(
                    comment -> comment.key() + "=-", Collectors.joining(" ", "#", ""))))
        .forEach(add);
    return IntStream.rangeClosed(1, lines.isEmpty() ? 0 : lines.lastKey())
        .mapToObj(line -> lines.getOrDefault(line, "") + "\n")
        .collect(Collectors.joining());
  }

  /** A name that ends in a lone backslash came from a continued line, and must stay on one. */
  private static String included(ConfText.Statement include) {
    return include.included()
        + (include.included().replace("\\\\", "").endsWith("\\") ? " \\" : "");
  }

  /** The first key says what a line is about, so it stays even where its value does not. */
  private static void addSettings(
      List<ConfSetting> settings, Aliases aliases, BiConsumer<Integer, String> add) {
    int line = settings.get(0).line();
    for (int i = 0; i < settings.size(); i++) {
      ConfSetting setting = settings.get(i);
      if (i == 0 || HOSTS.contains(setting.key()) || VALUES.contains(setting.key())) {
        for (; line < setting.line(); line++) {
          add.accept(line, "\\");
        }
        add.accept(
            line, pair(setting.key(), value(setting, aliases).replaceAll("[\\\\#\"]", "\\\\$0")));
      }
    }
  }

  private static String value(ConfSetting setting, Aliases aliases) {
    if (setting.key().matches("features?")) {
      // As a list, its words are replaced here alone. A feature is often called "gpu".
      return aliases.of(Aliases.Kind.HOST, "," + setting.value()).substring(1);
    }

    return HOSTS.contains(setting.key())
        ? aliases.of(Aliases.Kind.HOST, setting.value())
        : VALUES.contains(setting.key()) ? setting.value() : "-";
  }

  private static String pair(String key, String value) {
    return key + "=" + (value.matches("\\S+") ? value : "\"" + value + "\"");
  }
}
