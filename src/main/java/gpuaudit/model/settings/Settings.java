package gpuaudit.model.settings;

import gpuaudit.model.evidence.Inventory;
import gpuaudit.model.finding.Rule;
import gpuaudit.model.finding.Severity;
import gpuaudit.model.finding.Waiver;
import gpuaudit.text.Lists;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * What the admin has configured for this node.
 *
 * @param ignored the PCI addresses of the cards to leave out of the audit
 * @param history null for the defaults
 * @param reportGroup the group that may read saved reports
 * @param opensOff {@code watch} attaches no program, and only polls
 */
public record Settings(
    @Nullable Expected expected,
    Exempt exempt,
    Map<Rule, Severity> severities,
    List<Waiver> waivers,
    List<String> ignored,
    @Nullable Retention history,
    @Nullable String reportGroup,
    @Nullable Boolean opensOff) {
  public static final Settings DEFAULT =
      new Settings(null, Exempt.NONE, Map.of(), List.of(), List.of(), null);

  /** A bundle may be older than {@code ignored}. */
  public Settings {
    ignored = Objects.requireNonNullElse(ignored, List.of());
  }

  /** Without a group for the reports, which is nothing to an audit. */
  public Settings(
      @Nullable Expected expected,
      Exempt exempt,
      Map<Rule, Severity> severities,
      List<Waiver> waivers,
      List<String> ignored,
      @Nullable Retention history) {
    this(expected, exempt, severities, waivers, ignored, history, null, null);
  }

  /**
   * How much of the history is kept. Either at 0 turns it off.
   *
   * @param directory holds one for each host; null for the usual place
   */
  public record Retention(int days, int megabytes, @Nullable String directory) {
    public static final Retention DEFAULT = new Retention(120, 50, null);

    public boolean isOn() {
      return days > 0 && megabytes > 0;
    }
  }

  public Retention retention() {
    return Objects.requireNonNullElse(history, Retention.DEFAULT);
  }

  public boolean seesOpens() {
    return !Boolean.TRUE.equals(opensOff);
  }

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

    /** The lists under the config's keys. */
    public Map<String, List<String>> byKey() {
      Map<String, List<String>> lists = new TreeMap<>();
      lists.put("users", users);
      lists.put("groups", groups);
      lists.put("cgroups", cgroups);
      lists.put("units", units);
      lists.put("containers", containers);
      lists.put("pods", pods);
      return lists;
    }

    /** The line of the config that exempts one name, under one of the keys above. */
    public static String line(String key, String name) {
      // The config reads a comma as the end of a name. Letters of any script stay, since a star in
      // their place would exempt others too.
      String entry = name.replaceAll("[^!-~\\p{L}\\p{M}\\p{N}]|[,'`]", "*");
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

  /** What is left to audit of the node's GPUs. */
  public Inventory audited(Inventory all) {
    Inventory left = all;
    for (String pci : ignored) {
      left = left.ignoring(pci, "ignored by the config");
    }
    return left;
  }

  public boolean expectsNoGpu() {
    return expected != null && Objects.equals(expected.gpus(), 0);
  }

  public Settings exempting(List<String> users, List<String> groups) {
    Exempt more =
        new Exempt(
            Lists.concat(exempt.users(), users),
            Lists.concat(exempt.groups(), groups),
            exempt.cgroups(),
            exempt.units(),
            exempt.containers(),
            exempt.pods());
    return new Settings(
        expected, more, severities, waivers, ignored, history, reportGroup, opensOff);
  }
}
