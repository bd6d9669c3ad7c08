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

/**
 * When to drain. Whatever is wrong with the file is told, and never drains a node.
 *
 * @param after how many scans in a row must show one of the rules
 */
public record HealthConf(List<Rule> rules, int after) {
  static final Path FILE = Path.of("/etc/gpu-audit/health.conf");
  static final HealthConf NEVER = new HealthConf(List.of(), 3);

  /** The last is for the scripts, which need it to find us. */
  private static final List<String> KEYS = List.of("DRAIN_RULES", "DRAIN_AFTER", "GPU_AUDIT");

  public static HealthConf read(Host host, Consumer<String> log) {
    Optional<Stat> stat = host.stat(FILE);
    if (stat.isEmpty()) {
      return NEVER;
    }
    if (stat.get().mode().uid() != 0 || (stat.get().mode().bits() & 022) != 0) {
      log.accept(FILE + " is ignored: it must be root's, and writable by no other");
      return NEVER;
    }
    try {
      return parse(host.text(FILE, Excerpt.WHOLE), log);
    } catch (IOException e) {
      log.accept(Errors.reason(e));
      return NEVER;
    }
  }

  /** The file looks like shell, but is read and never run. */
  static HealthConf parse(String text, Consumer<String> log) {
    Map<String, String> values = new HashMap<>();
    List<String> lines = text.lines().toList();
    for (int i = 0; i < lines.size(); i++) {
      String line = lines.get(i).replaceAll("[\"'‘’“”]|#.*", "").replaceAll("\\h", " ").strip();
      String[] pair = line.replaceFirst("^export +", "").split(" *= *", 2);
      String key = pair[0].toUpperCase(Locale.ROOT);
      if (pair.length == 2 && KEYS.contains(key)) {
        values.put(key, pair[1]);
      } else if (!line.isEmpty()) {
        log.accept(
            "%s is ignored: line %d has '%s', and it takes only DRAIN_RULES=, DRAIN_AFTER= and GPU_AUDIT="
                .formatted(FILE, i + 1, line));
        return NEVER;
      }
    }
    String after = values.getOrDefault("DRAIN_AFTER", "");
    if (!after.matches("|[1-9]\\d{0,8}")) {
      log.accept("DRAIN_AFTER in " + FILE + " is not a number above 0");
      return NEVER;
    }
    return new HealthConf(
        rules(values.getOrDefault("DRAIN_RULES", ""), log),
        after.isEmpty() ? NEVER.after : Integer.parseInt(after));
  }

  private static List<Rule> rules(String text, Consumer<String> log) {
    List<Rule> rules = new ArrayList<>();
    String words = text.toLowerCase(Locale.ROOT).replaceAll("[,;]", " ").replace('_', '-');
    for (String word : Words.split(words, ' ')) {
      Stream.of(Rule.values())
          .filter(rule -> rule != Rule.UNVERIFIED && rule.toString().equals(word))
          .findFirst()
          .ifPresentOrElse(
              rules::add,
              () ->
                  log.accept(
                      "DRAIN_RULES in %s has %s, which is not a rule to drain for"
                          .formatted(FILE, word)));
    }
    return rules.stream().distinct().toList();
  }
}
