package gpuaudit.scheduler.pbs;

import gpuaudit.host.Aliases;
import gpuaudit.host.Excerpt;
import gpuaudit.host.Host;
import gpuaudit.node.process.Daemon;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/**
 * What pbs.conf says of this MoM.
 *
 * @param name its name for itself, which is the one that hooks see
 */
record MomConfig(Path home, String name) {
  private static final String NAME = "PBS_MOM_NODE_NAME";
  private static final Pattern SETTING =
      Pattern.compile(
          "(?m)^\\s*(?:export\\s+)?(PBS_(?:MOM_)?HOME(?=\\s*=\\s*[\"']?/)|"
              + NAME
              + ")\\s*=\\s*[\"']?([^\"'\\s#\\x00]+)");
  private static final Excerpt SETTINGS =
      Excerpt.of(
          (text, aliases) ->
              SETTING
                  .matcher(text)
                  .results()
                  .map(line -> used(line.group(1), line.group(2), aliases))
                  .collect(Collectors.joining()));

  private static String used(String key, String value, Aliases aliases) {
    return key + "=" + (key.equals(NAME) ? aliases.of(Aliases.Kind.HOST, value) : value) + "\n";
  }

  static MomConfig read(Host host, Optional<Daemon> mom) {
    Path file =
        Path.of(mom.flatMap(daemon -> daemon.variable("PBS_CONF_FILE")).orElse("/etc/pbs.conf"));
    Map<String, String> values = new HashMap<>();
    SETTING
        .matcher(host.value(file, SETTINGS).orElse(""))
        .results()
        .forEach(found -> values.put(found.group(1), found.group(2)));
    return new MomConfig(
        Path.of(
            values.getOrDefault("PBS_MOM_HOME", values.getOrDefault("PBS_HOME", "/var/spool/pbs"))),
        values.getOrDefault(NAME, host.auditor().shortHostName()));
  }

  Path hooks() {
    return home.resolve("mom_priv/hooks");
  }

  /** The hook keeps the node's type in a file, to spare the server. */
  HostRules rules(Host host) {
    return new HostRules(
        name,
        host.value(home.resolve("mom_priv/vntype"))
            .flatMap(text -> text.lines().findFirst())
            .orElse("")
            .strip());
  }
}
