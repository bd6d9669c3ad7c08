package gpuaudit.node.gpu;

import gpuaudit.host.Host;
import gpuaudit.host.Stat;
import gpuaudit.model.evidence.DeviceNode;
import gpuaudit.model.evidence.FileMode;
import java.io.IOException;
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
    Optional<Stat> found = stat(path);
    found.ifPresent(stat -> put(path, role, stat, resetTo));
    return found.isPresent();
  }

  /** The same for a shared node whose open() may not be harmless. */
  boolean addSharedUnopened(String path) {
    boolean exists = add(path, DeviceNode.Role.SHARED, null);
    leaveClosed(path);
    return exists;
  }

  /** Adds a node that the kernel makes, and that a container's /dev may lack. */
  void addOfKernel(String path, int major, int minor) {
    if (!add(path, DeviceNode.Role.GPU, null)) {
      FileMode mode = new FileMode(0666, 0, 0);
      nodes.put(
          path, new DeviceNode(path, major, minor, DeviceNode.Role.GPU, mode, null, true, false));
    }
  }

  /**
   * Adds a node that nvidia-modprobe makes for any user, as it is or as that would leave it.
   *
   * @param major null if no driver owns one
   * @param made the mode that it would give the node; null if it is set to leave nodes alone
   */
  void addOnDemand(
      String path,
      DeviceNode.Role role,
      @Nullable Integer major,
      int minor,
      @Nullable FileMode made)
      throws IOException {
    Stat stat = stat(path).orElse(null);
    if (stat != null && (major == null || stat.major() == major || stat.minor() != minor)) {
      put(path, role, stat, role == DeviceNode.Role.SHARED ? null : made);
      return;
    }
    if (major == null) {
      throw new IOException(path + " is missing, and /proc/devices does not have its driver");
    }
    // A driver in a container makes its nodes in that container's /dev.
    FileMode mode =
        made != null
            ? made
            : stat(Nvidia.DRIVER_CONTAINER + path).map(Stat::mode).orElse(new FileMode(0, 0, 0));
    Integer staleMajor = stat == null ? null : stat.major();
    nodes.put(
        path, new DeviceNode(path, major, minor, role, mode, null, true, false, staleMajor, null));
  }

  private Optional<Stat> stat(String path) {
    return host.stat(Path.of(path)).filter(Stat::isCharacterDevice);
  }

  private void put(String path, DeviceNode.Role role, Stat stat, @Nullable FileMode resetTo) {
    // Without a driver, open() makes the kernel run modprobe. Opening a DRM card node can make the
    // opener its master, and the side doors are not worth a driver call. Some accelerators admit
    // only one opener.
    boolean safeToOpen =
        majors.containsValue(stat.major())
            && !path.startsWith("/dev/accel/")
            && !path.equals("/dev/kfd")
            && role != DeviceNode.Role.CARD
            && role != DeviceNode.Role.SIDE_DOOR
            && role != DeviceNode.Role.IMEX_CHANNEL;
    nodes.put(
        path,
        new DeviceNode(
            path,
            stat.major(),
            stat.minor(),
            role,
            stat.mode(),
            resetTo,
            false,
            safeToOpen,
            null,
            stat.modifiedMicros() / 1000));
  }

  /** Keeps every probe from an added node whose open() would power up or claim the device. */
  void leaveClosed(String path) {
    nodes.computeIfPresent(
        path,
        (same, node) ->
            new DeviceNode(
                path,
                node.major(),
                node.minor(),
                node.role(),
                node.mode(),
                node.resetTo(),
                node.missing(),
                false,
                node.staleMajor(),
                node.madeMillis()));
  }

  boolean has(String path) {
    return nodes.containsKey(path);
  }

  List<DeviceNode> all() {
    return List.copyOf(nodes.values());
  }
}
