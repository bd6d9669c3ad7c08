package gpuaudit.command.health;

import gpuaudit.host.Excerpt;
import gpuaudit.host.Host;
import gpuaudit.host.Stat;
import gpuaudit.model.finding.Rule;
import gpuaudit.text.Errors;
import gpuaudit.text.Words;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * When to drain. A file with a fault never drains a node for what is faulty in it.
 *
 * @param after how many scans in a row must show one of the rules
 * @param acceptAs who runs the quick canary on a drained node that is not proven
 * @param faults what is wrong with the file, a line each
 */
public record HealthConf(
    List<Rule> rules, int after, @Nullable String acceptAs, List<String> faults) {
  public static final Path FILE = Path.of("/etc/gpu-audit/health.conf");
  static final HealthConf NEVER = new HealthConf(List.of(), 3, null, List.of());

  /** The last is for the scripts, which need it to find us. */
  private static final List<String> KEYS =
      List.of("DRAIN_RULES", "DRAIN_AFTER", "ACCEPT_AS", "GPU_AUDIT");

  public static HealthConf read(Host host) {
    Optional<Stat> stat = host.stat(FILE);
    if (stat.isEmpty()) {
      return NEVER;
    }
    if (stat.get().mode().uid() != 0 || (stat.get().mode().bits() & 022) != 0) {
      return refused(FILE + " is ignored: it must be root's, and writable by no other");
    }
    return read(host, FILE);
  }

  /** Any copy of the file, whoever owns it. */
  public static HealthConf read(Host host, Path file) {
    try {
      return parse(file, host.text(file, Excerpt.WHOLE));
    } catch (IOException e) {
      return refused(Errors.reason(e));
    }
  }

  private static HealthConf refused(String fault) {
    return new HealthConf(List.of(), NEVER.after, null, List.of(fault));
  }

  /** The file looks like shell, but is read and never run. */
  static HealthConf parse(Path file, String text) {
    Map<String, String> values = new HashMap<>();
    List<String> lines = text.lines().toList();
    for (int i = 0; i < lines.size(); i++) {
      String line = lines.get(i).replaceAll("[\"'‘’“”]|#.*", "").replaceAll("\\h", " ").strip();
      String[] pair = line.replaceFirst("^export +", "").split(" *= *", 2);
      String key = pair[0].toUpperCase(Locale.ROOT);
      if (pair.length == 2 && KEYS.contains(key)) {
        values.put(key, pair[1]);
      } else if (!line.isEmpty()) {
        return refused(
            "%s is ignored: line %d has '%s', and it takes only DRAIN_RULES=, DRAIN_AFTER=, ACCEPT_AS= and GPU_AUDIT="
                .formatted(file, i + 1, line));
      }
    }
    String after = values.getOrDefault("DRAIN_AFTER", "");
    if (!after.matches("|[1-9]\\d{0,8}")) {
      return refused("DRAIN_AFTER in " + file + " is not a number above 0");
    }
    List<String> faults = new ArrayList<>();
    List<Rule> rules =
        rules(
            values.getOrDefault("DRAIN_RULES", ""),
            word ->
                faults.add(
                    "DRAIN_RULES in %s has %s, which is not a rule to drain for"
                        .formatted(file, word)));
    String user = values.getOrDefault("ACCEPT_AS", "");
    boolean named = user.matches("\\w[\\w.@-]*") && !user.matches("root|0");
    if (!named && !user.isEmpty()) {
      faults.add("ACCEPT_AS in " + file + " is not the name of one ordinary user");
    }
    return new HealthConf(
        rules,
        after.isEmpty() ? NEVER.after : Integer.parseInt(after),
        named ? user : null,
        faults);
  }

  private static List<Rule> rules(String text, Consumer<String> unknown) {
    List<Rule> rules = new ArrayList<>();
    String words = text.toLowerCase(Locale.ROOT).replaceAll("[,;]", " ").replace('_', '-');
    for (String word : Words.split(words, ' ')) {
      Stream.of(Rule.values())
          .filter(rule -> rule != Rule.UNVERIFIED && rule.toString().equals(word))
          .findFirst()
          .ifPresentOrElse(rules::add, () -> unknown.accept(word));
    }
    return rules.stream().distinct().toList();
  }
}
