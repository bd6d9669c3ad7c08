package gpuaudit.node.cgroup;

import gpuaudit.host.Excerpt;
import gpuaudit.host.Host;
import gpuaudit.model.evidence.DeviceNode;
import gpuaudit.text.Glob;
import gpuaudit.text.Words;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * What a systemd unit's files say of devices.
 *
 * @param settings in the order in which systemd applies them
 */
public record SystemdUnit(String name, List<Directive> settings) {
  private static final Pattern LINE =
      Pattern.compile(
          "(?m)^\\h*(PrivateDevices|DevicePolicy|DeviceAllow)\\h*=\\h*(\\S*)\\h*([rwm]*).*$");

  /** The most binding first. */
  private static final List<String> RUN_TIME =
      List.of("/run/systemd/system.control", "/run/systemd/transient");

  private static final List<String> INSTALLED =
      List.of(
          "/etc/systemd/system.control",
          "/etc/systemd/system",
          "/run/systemd/system",
          "/usr/lib/systemd/system");

  /** One line. The value of DeviceAllow is the device, without its letters for access. */
  public record Directive(Path file, String key, String value) {
    @Override
    public String toString() {
      return key + "=" + value + " in " + file;
    }
  }

  /** Nothing if it has no file. */
  public static Optional<SystemdUnit> read(Host host, String name) {
    List<Path> directories =
        Stream.concat(
                RUN_TIME.stream(), name.endsWith(".scope") ? Stream.empty() : INSTALLED.stream())
            .map(Path::of)
            .toList();
    List<String> names = Stream.of(name, name.replaceFirst("@.+\\.", "@.")).distinct().toList();
    List<Path> files =
        names.stream().flatMap(own -> directories.stream().map(dir -> dir.resolve(own))).toList();
    Map<String, Path> dropIns = new TreeMap<>();
    for (Path file : files) {
      try {
        host.list(Path.of(file + ".d")).stream()
            .filter(dropIn -> dropIn.toString().endsWith(".conf"))
            .forEach(dropIn -> dropIns.putIfAbsent(String.valueOf(dropIn.getFileName()), dropIn));
      } catch (IOException e) {
        return Optional.empty();
      }
    }
    List<Path> all;
    try {
      all =
          Stream.concat(files.stream().filter(host::exists).limit(1), dropIns.values().stream())
              .toList();
    } catch (UncheckedIOException e) {
      return Optional.empty(); // a unit only explains what the probe has found
    }
    List<Directive> settings = new ArrayList<>();
    for (Path file : all) {
      LINE.matcher(host.ifReadable(file, Excerpt.matching(LINE)).orElse(""))
          .results()
          // runc lets every container make any node, which is no leave to open it.
          .filter(line -> !line.group(3).equals("m"))
          .forEach(line -> settings.add(new Directive(file, line.group(1), line.group(2))));
    }
    return all.isEmpty() ? Optional.empty() : Optional.of(new SystemdUnit(name, settings));
  }

  /** The setting that gives it a /dev with no real device, and a policy to match. */
  public Optional<Directive> privateDevices() {
    return last("PrivateDevices").filter(it -> it.value.matches("(?i)1|y|yes|t|true|on"));
  }

  /** The setting by which the unit's policy denies this node. */
  public Optional<Directive> denial(Host host, DeviceNode node) {
    List<Directive> allowed = new ArrayList<>();
    for (Directive setting : settings) {
      if (setting.key.equals("DeviceAllow")) {
        if (setting.value.isEmpty()) {
          allowed.clear();
        } else {
          allowed.add(setting);
        }
      }
    }
    return allowed.stream().anyMatch(setting -> fits(setting.value, node, host))
        ? Optional.empty()
        : privateDevices()
            .or(() -> last("DevicePolicy").filter(it -> it.value.matches("closed|strict")))
            .or(() -> allowed.stream().findFirst());
  }

  private Optional<Directive> last(String key) {
    return settings.stream().filter(it -> it.key.equals(key)).reduce((earlier, later) -> later);
  }

  /** A device is a path, or "char-" and a major or a pattern for the names in /proc/devices. */
  private static boolean fits(String device, DeviceNode node, Host host) {
    if (!device.startsWith("char-")) {
      return device.equals(node.path())
          || device.equals("/dev/char/" + node.major() + ":" + node.minor());
    }
    String group = device.substring("char-".length());
    String major = String.valueOf(node.major());
    return group.equals(major)
        || host.value(Path.of("/proc/devices"))
            .orElse("")
            .lines()
            .takeWhile(line -> !line.startsWith("Block"))
            .map(line -> Words.split(line, ' '))
            .anyMatch(
                line ->
                    line.size() == 2
                        && line.get(0).equals(major)
                        && Glob.fnmatch(group, line.get(1)));
  }
}
