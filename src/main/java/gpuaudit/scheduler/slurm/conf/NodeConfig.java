package gpuaudit.scheduler.slurm.conf;

import gpuaudit.text.HostRange;
import gpuaudit.text.Words;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * The part of Slurm's configuration that is about this node.
 *
 * @param line the node's settings; empty if no NodeName line is about it
 */
public record NodeConfig(
    String name, List<ConfSetting> line, ConfFile slurm, ConfFile cgroup, ConfFile gres) {

  /** {@code names} are what the node may be called, the likeliest first. */
  public static NodeConfig read(Install install, List<String> names) {
    ConfFile slurm = ConfFile.read(install.host(), install.conf(), "");
    String cluster = slurm.global("clustername").map(ConfSetting::value).orElse("");
    ConfFile cgroup =
        ConfFile.read(install.host(), install.conf().resolveSibling("cgroup.conf"), cluster);
    ConfFile gres =
        ConfFile.read(install.host(), install.conf().resolveSibling("gres.conf"), cluster);
    NodeConfig files = new NodeConfig(names.get(0), List.of(), slurm, cgroup, gres);
    String given = install.nodeName();
    return given != null
        ? files.called(given, install)
        : install.registration() == Install.Registration.DYNAMIC
            ? files.called(names.get(0), install)
            : files.onHost(names).orElse(files);
  }

  /** The same files, for the node of exactly this name. */
  NodeConfig called(String node, Install install) {
    List<ConfSetting> own = find(node, "nodename").map(NodeConfig::line).orElse(List.of());
    if (own.isEmpty() && install.registration() == Install.Registration.DYNAMIC) {
      own = List.of(new ConfSetting("nodename", node, Install.CONF_OPTION, 0));
    }
    return new NodeConfig(
        node,
        Stream.concat(own.stream(), install.dynamic().stream()).toList(),
        slurm,
        cgroup,
        gres);
  }

  /** The same files, for the node that runs on a host of one of these names. */
  Optional<NodeConfig> onHost(List<String> names) {
    return names.stream()
        .flatMap(
            host ->
                Stream.of("nodehostname", "nodename", "nodeaddr")
                    .flatMap(key -> find(host, key).stream()))
        .findFirst();
  }

  private Optional<NodeConfig> find(String wanted, String key) {
    for (List<ConfSetting> settings : slurm.about("nodename")) {
      int position = expand(value(settings, key)).indexOf(wanted);
      List<String> nodes = position < 0 ? List.of() : expand(settings.get(0).value());
      if (position >= 0 && position < nodes.size()) {
        return Optional.of(new NodeConfig(nodes.get(position), settings, slurm, cgroup, gres));
      }
    }
    return Optional.empty();
  }

  /** No names for a range that Slurm would refuse too; {@link #faults} names those. */
  public static List<String> expand(String range) {
    try {
      return HostRange.expand(range);
    } catch (IllegalArgumentException e) {
      return List.of();
    }
  }

  public Optional<ConfSetting> gresSetting() {
    return ConfFile.last(line, "gres");
  }

  /** The lines of gres.conf that apply here. slurmd takes those with a NodeName last. */
  public List<List<ConfSetting>> gresLines() {
    return gres.lines().stream()
        .filter(
            settings ->
                ConfFile.last(settings, "nodename")
                    .map(nodes -> expand(nodes.value()).contains(name))
                    .orElse(true))
        .sorted(Comparator.comparing(settings -> settings.get(0).key().equals("nodename")))
        .toList();
  }

  /** "full", "nvml", "nvidia", "rsmi", "oneapi", "nrt" or "off". */
  public String autoDetect() {
    String value = autoDetectSetting();
    return Stream.of("full", "nvml", "rsmi", "oneapi", "nvidia", "nrt")
        .filter(value::contains)
        .findFirst()
        .orElse("off");
  }

  /** In lower case; empty if it is not set. A line for this node beats the global one. */
  String autoDetectSetting() {
    List<ConfSetting> local =
        gresLines().stream()
            .filter(settings -> settings.get(0).key().equals("nodename"))
            .flatMap(List::stream)
            .toList();
    return ConfFile.last(local, "autodetect")
        .or(() -> gres.global("autodetect"))
        .map(ConfSetting::value)
        .orElse("")
        .toLowerCase(Locale.ROOT);
  }

  /** A boolean as Slurm reads it; nothing for "on", "off" and other words that it refuses. */
  public static Optional<Boolean> flag(ConfSetting setting) {
    String value = setting.value().toLowerCase(Locale.ROOT);
    return value.matches("yes|up|true|1")
        ? Optional.of(true)
        : value.matches("no|down|false|0") ? Optional.of(false) : Optional.empty();
  }

  /** The seconds that a cancelled job's processes may rightly live on. */
  public long secondsToEnd() {
    return seconds("killwait", 30) + seconds("unkillablesteptimeout", 60);
  }

  private long seconds(String key, long otherwise) {
    return slurm
        .global(key)
        .map(ConfSetting::value)
        .filter(value -> value.matches("\\d{1,6}"))
        .map(Long::valueOf)
        .orElse(otherwise);
  }

  /** Whether every partition that may hold this node gives each job all of it. */
  public boolean isAlwaysExclusive() {
    boolean wholeNodes =
        slurm.global("selecttype").filter(type -> type.value().endsWith("linear")).isPresent();
    List<String> sets =
        slurm.about("nodeset").stream().filter(this::isIn).map(set -> set.get(0).value()).toList();
    List<List<ConfSetting>> partitions =
        slurm.about("partitionname").stream()
            .filter(
                partition ->
                    expand(value(partition, "nodes")).stream()
                        .anyMatch(
                            node ->
                                node.equals(name)
                                    || node.equalsIgnoreCase("ALL")
                                    || sets.contains(node)))
            .toList();
    return !partitions.isEmpty()
        && partitions.stream().allMatch(partition -> isExclusive(partition, wholeNodes));
  }

  /** A node set takes its nodes by name, by feature, or both. */
  private boolean isIn(List<ConfSetting> set) {
    List<String> features = Words.split(value(line, "feature", "features"), ',');
    return expand(value(set, "nodes")).stream()
            .anyMatch(node -> node.equals(name) || node.equalsIgnoreCase("ALL"))
        || Words.split(value(set, "feature"), ',').stream().anyMatch(features::contains);
  }

  private static boolean isExclusive(List<ConfSetting> partition, boolean wholeNodes) {
    String sharing = value(partition, "oversubscribe", "shared").toLowerCase(Locale.ROOT);
    return sharing.equals("exclusive")
        || value(partition, "exclusive").matches("(?i)node|topo")
        || (wholeNodes && sharing.matches("|no|force:1"));
  }

  public static String value(List<ConfSetting> line, String... keys) {
    return ConfFile.last(line, keys).map(ConfSetting::value).orElse("");
  }

  /** Everything that could not be understood, outside the GRES lists. */
  public List<ConfError> faults() {
    List<ConfError> faults = new ArrayList<>();
    if (slurm.lines().isEmpty() && slurm.faults().isEmpty()) {
      faults.add(ConfError.in(slurm.path(), slurm.path() + " is missing or empty"));
    }
    Stream.of(slurm, cgroup, gres).forEach(file -> faults.addAll(file.faults()));
    Stream.of(slurm, gres)
        .flatMap(file -> file.about("nodename").stream())
        .map(settings -> settings.get(0))
        .filter(nodes -> expand(nodes.value()).isEmpty())
        .forEach(
            nodes ->
                faults.add(
                    ConfError.at(
                        nodes, " has NodeName=" + nodes.value() + ", which is no host range")));
    cgroup
        .global("constraindevices")
        .filter(setting -> flag(setting).isEmpty())
        .ifPresent(
            setting ->
                faults.add(
                    ConfError.at(
                        setting,
                        " has ConstrainDevices="
                            + setting.value()
                            + ", but Slurm takes only yes or no")));
    return faults;
  }
}
