package gpuaudit.scheduler.slurm.conf;

import gpuaudit.text.HostRange;
import gpuaudit.text.Lists;
import gpuaudit.text.Words;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.function.BiFunction;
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
    NodeConfig files =
        ofFiles(
            names.get(0),
            install.conf(),
            (path, cluster) ->
                ConfFile.read(
                    install.host(),
                    path,
                    cluster,
                    (included, from) -> path.resolveSibling(included)));
    String given = install.nodeName();
    return given != null
        ? files.called(given, install)
        : install.registration() == Install.Registration.DYNAMIC
            ? files.called(names.get(0), install)
            : files.onHost(names).orElse(files);
  }

  /**
   * The three files, with no node's line. {@code reader} is given a path and the cluster's name.
   */
  public static NodeConfig ofFiles(
      String name, Path conf, BiFunction<Path, String, ConfFile> reader) {
    ConfFile slurm = reader.apply(conf, "");
    String cluster = slurm.value("clustername");
    ConfFile cgroup = reader.apply(conf.resolveSibling("cgroup.conf"), cluster);
    ConfFile gres = reader.apply(conf.resolveSibling("gres.conf"), cluster);
    return new NodeConfig(name, List.of(), slurm, cgroup, gres);
  }

  /** The same files, for the node of exactly this name. */
  NodeConfig called(String node, Install install) {
    List<ConfSetting> own = find(node, "nodename").map(NodeConfig::line).orElse(List.of());
    if (own.isEmpty() && install.registration() == Install.Registration.DYNAMIC) {
      own = List.of(new ConfSetting("nodename", node, Install.CONF_OPTION, 0));
    }
    List<ConfSetting> whole = Lists.concat(own, install.dynamic());
    return new NodeConfig(node, whole, slurm, cgroup, gres);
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

  /** The entries of the node's Gres=. Throws IllegalArgumentException if that is no such list. */
  public List<Gres> gresEntries() {
    return gresSetting().map(setting -> setting.parsed(Gres::parseList)).orElse(List.of());
  }

  public List<Gres> gpuEntries() {
    return gresEntries().stream().filter(Gres::isGpu).toList();
  }

  /** How many GPUs the node's Gres= counts. */
  public long gpuCount() {
    return gpuEntries().stream().mapToLong(Gres::amount).sum();
  }

  public List<String> gresTypes() {
    return Words.split(slurm.value("grestypes"), ',');
  }

  public boolean knowsGpus() {
    return gresTypes().stream().anyMatch("gpu"::equalsIgnoreCase);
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
        .map(ConfSetting::value)
        .orElse(gres.value("autodetect"))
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
    String value = slurm.value(key);
    return value.matches("\\d{1,6}") ? Long.parseLong(value) : otherwise;
  }

  /** Whether every partition that may hold this node gives each job all of it. */
  public boolean isAlwaysExclusive() {
    boolean wholeNodes = slurm.value("selecttype").endsWith("linear");
    List<String> sets =
        slurm.about("nodeset").stream().filter(this::isIn).map(set -> set.get(0).value()).toList();
    List<List<ConfSetting>> partitions =
        slurm.about("partitionname").stream()
            .filter(partition -> isNamedIn(partition, sets))
            .toList();
    return !partitions.isEmpty()
        && partitions.stream().allMatch(partition -> isExclusive(partition, wholeNodes));
  }

  /** A node set takes its nodes by name, by feature, or both. */
  private boolean isIn(List<ConfSetting> set) {
    List<String> features = Words.split(value(line, "feature", "features"), ',');
    return isNamedIn(set, List.of())
        || Words.split(value(set, "feature"), ',').stream().anyMatch(features::contains);
  }

  /** Whether the line's Nodes= has this node, or one of these node sets. */
  private boolean isNamedIn(List<ConfSetting> settings, List<String> sets) {
    return expand(value(settings, "nodes")).stream()
        .anyMatch(node -> node.equals(name) || node.equalsIgnoreCase("ALL") || sets.contains(node));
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
        .map(
            nodes ->
                ConfError.at(nodes, " has NodeName=" + nodes.value() + ", which is no host range"))
        .forEach(faults::add);
    ConfSetting constrain = cgroup.global("constraindevices").orElse(null);
    if (constrain != null && flag(constrain).isEmpty()) {
      String what = " has ConstrainDevices=" + constrain.value();
      faults.add(ConfError.at(constrain, what + ", but Slurm takes only yes or no"));
    }
    return faults;
  }
}
