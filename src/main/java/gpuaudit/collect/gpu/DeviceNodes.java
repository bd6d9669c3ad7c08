package gpuaudit.collect.gpu;

import gpuaudit.evidence.DeviceNode;
import gpuaudit.evidence.FileMode;
import gpuaudit.host.Host;
import gpuaudit.host.Stat;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Gathers device nodes. Their numbers come from stat(2), never from their names. */
final class DeviceNodes {
  private final Host host;
  private final Map<String, DeviceNode> nodes = new LinkedHashMap<>();
  private final Map<String, Integer> majors = new HashMap<>();

  /** Reads which character drivers are loaded. */
  DeviceNodes(Host host) {
    this.host = host;
    String characterDevices =
        host.value(Path.of("/proc/devices")).orElse("").split("Block devices:", -1)[0];
    Matcher line = Pattern.compile("(?m)^ *(\\d{1,4}) (\\S+)$").matcher(characterDevices);
    while (line.find()) {
      majors.put(line.group(2), Integer.valueOf(line.group(1)));
    }
  }

  Optional<Integer> majorOf(String driver) {
    return Optional.ofNullable(majors.get(driver));
  }

  /** Adds the node if it exists, and says whether it does. */
  boolean add(String path, DeviceNode.Role role, @Nullable FileMode resetTo) {
    Optional<Stat> found = host.stat(Path.of(path)).filter(Stat::isCharacterDevice);
    found.ifPresent(
        stat -> {
          // Without a driver, open() makes the kernel run modprobe. Opening a DRM card node can
          // make the opener its master, and the other side doors are not worth a driver call.
          // Some accelerators admit only one opener.
          boolean safeToOpen =
              majors.containsValue(stat.major())
                  && !path.startsWith("/dev/accel/")
                  && !path.equals("/dev/kfd")
                  && role != DeviceNode.Role.SIDE_DOOR
                  && role != DeviceNode.Role.IMEX_CHANNEL;
          nodes.put(
              path,
              new DeviceNode(
                  path, stat.major(), stat.minor(), role, stat.mode(), resetTo, false, safeToOpen));
        });
    return found.isPresent();
  }

  /** Adds a node as the driver's tools would create it. */
  void addMissing(String path, DeviceNode.Role role, int major, int minor, FileMode mode) {
    nodes.put(path, new DeviceNode(path, major, minor, role, mode, null, true, false));
  }

  List<DeviceNode> all() {
    return List.copyOf(nodes.values());
  }
}
