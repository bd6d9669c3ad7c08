package gpuaudit.findings;

import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What the admin has configured for this node. */
public record Settings(
    @Nullable Expected expected,
    Exempt exempt,
    Map<Rule, Severity> severities,
    List<Waiver> waivers) {
  public static final Settings DEFAULT = new Settings(null, Exempt.NONE, Map.of(), List.of());

  /** The GPUs, MIG instances and scheduler that the node should have. Null leaves one unchecked. */
  public record Expected(
      @Nullable Integer gpus, @Nullable Integer mig, @Nullable String scheduler, String source) {}

  /** What the site vouches for. In each entry * stands for any text. */
  public record Exempt(
      List<String> users,
      List<String> groups,
      List<String> cgroups,
      List<String> units,
      List<String> containers,
      List<String> pods) {
    public static final Exempt NONE =
        new Exempt(List.of(), List.of(), List.of(), List.of(), List.of(), List.of());

    /** The line of the config that exempts one name, under one of the keys above. */
    public static String line(String key, String name) {
      // The config reads a comma as the end of a name.
      String entry = name.replaceAll("[^!-~]|[,'`]", "*");
      return "exempt: {"
          + key
          + ": ["
          + (entry.matches("[A-Za-z/][\\w./@-]*") && !entry.equalsIgnoreCase("null")
              ? entry
              : "'" + entry + "'")
          + "]}";
    }

    /** A sentence for a fix. */
    public static String advice(String line) {
      return "If the site vouches for it, add `" + line + "` to the config.";
    }
  }

  public boolean expectsNoGpu() {
    return expected != null && Objects.equals(expected.gpus(), 0);
  }

  public Settings exempting(List<String> users, List<String> groups) {
    Exempt more =
        new Exempt(
            Stream.concat(exempt.users().stream(), users.stream()).toList(),
            Stream.concat(exempt.groups().stream(), groups.stream()).toList(),
            exempt.cgroups(),
            exempt.units(),
            exempt.containers(),
            exempt.pods());
    return new Settings(expected, more, severities, waivers);
  }
}
