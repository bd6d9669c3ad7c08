package gpuaudit.audit.config;

import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.GpuId;
import gpuaudit.model.finding.Rule;
import gpuaudit.model.finding.Severity;
import gpuaudit.model.finding.Waiver;
import gpuaudit.model.settings.Settings;
import gpuaudit.text.Errors;
import gpuaudit.text.HostNames;
import gpuaudit.text.HostRange;
import gpuaudit.text.Lists;
import gpuaudit.text.Words;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.EnumMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.yaml.snakeyaml.nodes.ScalarNode;

/**
 * Turns the cluster's one config file into this node's settings. All of it is checked on every
 * node.
 */
public final class ConfigFile {
  public static final Path DEFAULT = Path.of("/etc/gpu-audit/config.yaml");

  private static final List<String> RULES =
      Arrays.stream(Rule.values()).map(Rule::toString).toList();

  private static final List<String> KEYS =
      List.of(
          "expect",
          "exempt",
          "ignore",
          "severity",
          "waivers",
          "history",
          "watch",
          "report-group",
          "format");
  private static final List<String> MATCHERS = List.of("hosts", "cause", "job", "user", "gpus");
  private static final Pattern GPU_ID =
      Pattern.compile(
          "(?:0000(?=\\p{XDigit}{4}:))?(\\p{XDigit}{4,8}:)?(\\p{XDigit}{2}:\\p{XDigit}{2}\\.\\d(?:/\\d+/\\d+|/p\\d+)?)");

  private final List<String> hostNames;
  private final List<String> schedulers;

  private ConfigFile(String hostName, List<String> schedulers) {
    this.schedulers = schedulers;
    String full = hostName.toLowerCase(Locale.ROOT);
    hostNames = List.of(full, HostNames.withoutDomain(full));
  }

  /** {@code schedulers} are the ids that {@code expect} may name. */
  public static Settings parse(String file, String text, String hostName, List<String> schedulers)
      throws IOException {
    ConfigFile reader = new ConfigFile(hostName, schedulers);
    Yaml whole = Yaml.parse(file, text);
    Function<String, Yaml> top = whole.fields(KEYS, List.of("exempt", "ignore"));
    Yaml format = top.apply("format");
    if (format.isPresent() && !format.text().equals("1")) {
      throw format.error("this release reads only format 1");
    }
    return new Settings(
        reader.expected(top.apply("expect")),
        ExemptSection.of(whole.every("exempt", KEYS)),
        severities(top.apply("severity")),
        reader.waivers(top.apply("waivers")),
        reader.ignored(whole.every("ignore", KEYS)),
        history(top.apply("history")),
        group(top.apply("report-group")),
        isOff(top.apply("watch").fields(List.of("opens")).apply("opens")) ? Boolean.TRUE : null);
  }

  private static @Nullable String group(Yaml value) throws IOException {
    String name = value.textOrNull();
    if (name != null && name.matches("(?s)-.*|.*[,:\\p{Cntrl}].*")) {
      throw value.error(value.name() + " must be one group, not \"" + name + "\"");
    }
    return name;
  }

  /** The first entry that fits the host counts. */
  private Settings.@Nullable Expected expected(Yaml list) throws IOException {
    List<Settings.Expected> fitting = new ArrayList<>();
    for (Yaml item : list.items()) {
      Function<String, Yaml> entry = item.fields(List.of("hosts", "gpus", "mig", "scheduler"));
      item.refuseBlank(List.of("hosts", "gpus", "mig", "scheduler"));
      Yaml scheduler = entry.apply("scheduler");
      Settings.Expected expected =
          new Settings.Expected(
              count(entry.apply("gpus")),
              count(entry.apply("mig")),
              scheduler.isPresent() ? scheduler.oneOf("scheduler", schedulers) : null,
              item.where());
      if (expected.gpus() == null && expected.mig() == null && expected.scheduler() == null) {
        throw item.error("an entry of expect needs gpus, mig or scheduler");
      }
      if (isForThisHost(entry.apply("hosts"))) {
        fitting.add(expected);
      }
    }
    return fitting.isEmpty() ? null : fitting.get(0);
  }

  private static @Nullable Integer count(Yaml value) throws IOException {
    if (value.isPresent() && !value.text().matches("\\d{1,4}(\\.0+)?")) {
      throw value.error(value.name() + " must be a whole number, not \"" + value.text() + "\"");
    }
    return value.isPresent() ? Integer.valueOf(value.text().replaceFirst("\\..*", "")) : null;
  }

  private static Settings.@Nullable Retention history(Yaml value) throws IOException {
    if (value.node() instanceof ScalarNode) {
      return isOff(value) ? new Settings.Retention(0, 0, null) : null;
    }
    Function<String, Yaml> limits = value.fields(List.of("days", "megabytes", "directory"));
    String directory = limits.apply("directory").textOrNull();
    if (directory != null && !directory.matches("/\\P{Cntrl}*")) {
      throw limits
          .apply("directory")
          .error("directory must be an absolute path, not \"" + directory + "\"");
    }
    Settings.Retention usual = Settings.Retention.DEFAULT;
    return value.isPresent()
        ? new Settings.Retention(
            Objects.requireNonNullElse(count(limits.apply("days")), usual.days()),
            Objects.requireNonNullElse(count(limits.apply("megabytes")), usual.megabytes()),
            directory)
        : null;
  }

  private static boolean isOff(Yaml value) throws IOException {
    return value.isPresent()
        && value
            .oneOf("setting", List.of("off", "on", "no", "yes", "false", "true"))
            .matches("off|no|false");
  }

  private static Map<Rule, Severity> severities(Yaml map) throws IOException {
    Function<String, Yaml> byRule = map.fields(RULES);
    Map<Rule, Severity> severities = new EnumMap<>(Rule.class);
    for (Rule rule : Rule.values()) {
      Yaml value = byRule.apply(rule.toString());
      if (value.isPresent()) {
        severities.put(rule, value.oneOf("severity", Severity.class));
      }
    }
    return severities;
  }

  private List<Waiver> waivers(Yaml list) throws IOException {
    List<Waiver> waivers = new ArrayList<>();
    for (Yaml item : list.items()) {
      Function<String, Yaml> entry =
          item.fields(Lists.concat(List.of("rule", "reason", "expires"), MATCHERS));
      // A blank matcher would match every finding.
      item.refuseBlank(MATCHERS);
      String cause = entry.apply("cause").textOrNull();
      Waiver waiver =
          new Waiver(
              entry.apply("rule").oneOf("rule", Rule.class),
              cause == null ? null : new Cause(cause.toLowerCase(Locale.ROOT).replace('_', '-')),
              entry.apply("job").textOrNull(),
              entry.apply("user").textOrNull(),
              gpuIds(entry.apply("gpus")),
              entry.apply("reason").text(),
              ExpiryDate.of(entry.apply("expires")),
              item.where());
      if (MATCHERS.stream().allMatch(key -> entry.apply(key).items().isEmpty())) {
        throw item.error(
            "a waiver must say what it matches, with at least one of " + Words.list(MATCHERS));
      }
      if (isForThisHost(entry.apply("hosts"))) {
        waivers.add(waiver);
      }
    }
    return waivers;
  }

  private List<String> ignored(List<Yaml> lists) throws IOException {
    List<String> addresses = new ArrayList<>();
    for (Yaml item : lists.stream().flatMap(list -> list.items().stream()).toList()) {
      Function<String, Yaml> entry = item.fields(List.of("gpus", "hosts"));
      item.refuseBlank(List.of("gpus", "hosts"));
      List<GpuId> cards = gpuIds(entry.apply("gpus"));
      if (cards.isEmpty() || cards.stream().anyMatch(card -> !card.part().isEmpty())) {
        throw item.error("an entry of ignore needs gpus, as the PCI addresses of whole cards");
      }
      if (isForThisHost(entry.apply("hosts"))) {
        cards.forEach(card -> addresses.add(card.pci()));
      }
    }
    return addresses;
  }

  private static List<GpuId> gpuIds(Yaml list) throws IOException {
    List<GpuId> ids = new ArrayList<>();
    for (String word : list.words()) {
      Matcher id = GPU_ID.matcher(word.toLowerCase(Locale.ROOT));
      if (!id.matches()) {
        throw list.error(
            "\""
                + word
                + "\" is not a PCI address such as 0000:2b:00.0, or an instance such as"
                + " 0000:2b:00.0/3/0");
      }
      ids.add(GpuId.parse(Objects.requireNonNullElse(id.group(1), "0000:") + id.group(2)));
    }
    return ids;
  }

  /** An entry without hosts is for every host, and every entry is for the host "*". */
  private boolean isForThisHost(Yaml hosts) throws IOException {
    boolean fits = !hosts.isPresent() || hostNames.contains("*");
    for (Yaml range : hosts.items()) {
      try {
        fits |=
            range.text().equals("*")
                || !Collections.disjoint(
                    hostNames, HostRange.expand(range.text().toLowerCase(Locale.ROOT)));
      } catch (IllegalArgumentException e) {
        throw range.error(Errors.reason(e));
      }
    }
    return fits;
  }
}
