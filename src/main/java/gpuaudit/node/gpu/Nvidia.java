package gpuaudit.node.gpu;

import gpuaudit.host.Budget;
import gpuaudit.host.Deadline;
import gpuaudit.host.DriverFiles;
import gpuaudit.host.Excerpt;
import gpuaudit.host.Host;
import gpuaudit.host.Stat;
import gpuaudit.model.evidence.DeviceNode;
import gpuaudit.model.evidence.FileMode;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.GpuId;
import gpuaudit.text.Errors;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Finds NVIDIA GPUs and MIG instances in /proc/driver/nvidia, /sys and /dev. */
final class Nvidia {
  private static final String VENDOR = "0x10de";
  private static final int MAJOR = 195;
  private static final String MINOR = "Device Minor";
  private static final String CONTROL = "/dev/nvidiactl";
  private static final String UVM = "/dev/nvidia-uvm";
  private static final Pattern VERSION = Pattern.compile("\\d+\\.\\d+(\\.\\d+)?");
  private static final Path DRIVER = Path.of("/proc/driver/nvidia");
  private static final Path CAPABILITIES = DRIVER.resolve("capabilities");

  /** The root of the GPU operator's driver container, as the host sees it. */
  static final String DRIVER_CONTAINER = "/run/nvidia/driver";

  static final String NO_INSTANCE =
      "in MIG mode with no compute instance, so there is nothing to use";

  static final List<String> DRIVER_FILES =
      List.of(
          DRIVER + "/params",
          DRIVER + "/version",
          DRIVER + "/gpus/*/information",
          CAPABILITIES + "/mig/config",
          CAPABILITIES + "/gpu*/mig/gi*/access",
          CAPABILITIES + "/gpu*/mig/gi*/ci*/access");

  /** A whole card, or one of its instances. */
  private record Unit(GpuId id, Gpu.@Nullable Mig mig, List<String> nodes) {}

  private final Gpus found;
  private final Host host;
  private final DeviceNodes nodes;
  private final Deadline deadline;
  private final Map<String, String> parameters;
  private final Set<String> excludedNodes = new HashSet<>();
  private final Set<String> suspended = new HashSet<>();
  private @Nullable NvidiaSmi smi;

  Nvidia(Gpus found, Deadline deadline) throws IOException {
    this.found = found;
    this.host = found.host();
    this.nodes = found.nodes();
    this.deadline = deadline;
    parameters = Sysfs.fields(found.files().value(DRIVER.resolve("params")).orElse(""));
  }

  void find() throws IOException {
    List<String> cards =
        Sysfs.names(host, DRIVER.resolve("gpus")).stream().sorted(PciBus.ORDER).toList();
    List<String> shared = sharedNodes();
    Map<String, Map<String, String>> known = new HashMap<>();
    Map<String, String> failures = new HashMap<>();
    for (String pci : cards) {
      try {
        String text = found.files().text(DRIVER.resolve("gpus/" + pci + "/information"));
        known.put(pci, Sysfs.fields(text));
        if (text.startsWith(DriverFiles.SUSPENDED)) {
          suspended.add(pci);
        }
      } catch (IOException e) {
        failures.put(pci, Errors.reason(e));
      }
    }
    if (!suspended.isEmpty()) {
      Map<String, Integer> minors = new HashMap<>(minorsLeftOver(cards, known));
      minors.keySet().retainAll(suspended);
      minors.forEach((pci, minor) -> known.put(pci, Map.of(MINOR, minor.toString())));
    }
    for (String pci : cards) {
      Map<String, String> facts = known.get(pci);
      if (facts == null) {
        found.nextIndex(); // the others keep their numbers
        found.broken(pci, String.valueOf(failures.get(pci)));
        continue;
      }
      try {
        if ("Yes".equals(facts.getOrDefault("GPU Excluded", facts.get("Blacklisted")))) {
          found.withheld(pci, "excluded by a driver parameter");
          excludedNodes.add("/dev/nvidia" + facts.get(MINOR));
        } else {
          addCard(pci, found.nextIndex(), facts, shared);
        }
      } catch (IOException e) {
        found.broken(pci, Errors.reason(e));
      }
    }
    for (String pci : found.bus().devices(VENDOR, "0x03")) {
      if (cards.contains(pci)) {
        continue;
      }
      if (isHiddenFromUs(pci)) {
        found.withheld(pci, "hidden from this container, which was given only some GPUs");
      } else {
        found.unknownToDriver(pci);
      }
    }
    addNodeWideNodes();
    Matcher version =
        VERSION.matcher(
            found.files().label(DRIVER.resolve("version"), Excerpt.matching(VERSION)).orElse(""));
    if (version.find()) {
      found.driver("NVIDIA " + version.group());
    }
  }

  /**
   * The minors of the cards that did not give theirs, or none if /dev leaves a doubt. The driver
   * gives each card the lowest free minor as it binds it. Sysfs makes the card's link to the driver
   * just then, and numbers its files in the order in which it makes them.
   */
  private Map<String, Integer> minorsLeftOver(
      List<String> cards, Map<String, Map<String, String>> known) throws IOException {
    List<Integer> taken =
        known.values().stream().flatMap(facts -> Sysfs.number(facts, MINOR).stream()).toList();
    List<String> silent =
        cards.stream()
            .filter(pci -> Sysfs.number(known.getOrDefault(pci, Map.of()), MINOR).isEmpty())
            .sorted(
                Comparator.comparing(
                    pci -> host.lstat(PciBus.file(pci, "driver")).map(Stat::inode).orElse(0L)))
            .toList();
    List<Integer> spare =
        Sysfs.numbered(host, Path.of("/dev"), "nvidia").stream()
            .filter(n -> !taken.contains(n))
            .toList();
    // Nodes are made on demand, so some may be missing yet.
    List<Integer> minors =
        spare.size() == silent.size()
            ? spare
            : Stream.iterate(0, n -> n + 1)
                .filter(n -> !taken.contains(n))
                .limit(silent.size())
                .toList();
    return minors.containsAll(spare)
        ? IntStream.range(0, silent.size())
            .boxed()
            .collect(Collectors.toMap(silent::get, minors::get))
        : Map.of();
  }

  /** nvidia-smi wakes every GPU, whichever it is asked about. */
  static boolean anyIsSuspended(Host host) throws IOException {
    try {
      return host.list(DRIVER.resolve("gpus")).stream()
          .flatMap(
              card -> host.value(PciBus.file(Sysfs.name(card), "power/runtime_status")).stream())
          .anyMatch(status -> status.startsWith("suspend"));
    } catch (UncheckedIOException notInTheBundle) {
      return false; // a replay wakes nothing
    }
  }

  private List<String> sharedNodes() throws IOException {
    nodes.add(CONTROL, DeviceNode.Role.SHARED, null);
    if (nodes.add(UVM, DeviceNode.Role.SHARED, null)) {
      // Its major changes with a reload, and the driver's parameters don't apply to it.
      nodes.addOnDemand(
          UVM,
          DeviceNode.Role.SHARED,
          nodes.majorOf("nvidia-uvm").orElse(null),
          0,
          new FileMode(0666, 0, 0));
    }
    return Stream.of(CONTROL, UVM).filter(nodes::has).toList();
  }

  /**
   * The driver lists every GPU that it has bound, even a lost one. NVIDIA's container runtime cuts
   * that list down, while /sys still has the whole bus. A node that no listed GPU explains could be
   * this one's, and then it is within reach after all.
   */
  private boolean isHiddenFromUs(String pci) throws IOException {
    return found.bus().driverOf(pci).filter("nvidia"::equals).isPresent()
        && !found.bus().isVirtualFunction(pci)
        && nodes.all().stream()
            .anyMatch(node -> node.role() == DeviceNode.Role.GPU && !node.missing())
        && Sysfs.numbered(host, Path.of("/dev"), "nvidia").stream()
            .map(minor -> "/dev/nvidia" + minor)
            .allMatch(node -> nodes.has(node) || excludedNodes.contains(node));
  }

  /** The directory is named after the minor, not after the nvidia-smi index. */
  static Path instancesOf(int minor) {
    return CAPABILITIES.resolve("gpu" + minor + "/mig");
  }

  private void addCard(String pci, int index, Map<String, String> facts, List<String> shared)
      throws IOException {
    int minor =
        Sysfs.number(facts, MINOR)
            .or(() -> suspended.isEmpty() ? smi().minorOf(pci) : Optional.empty())
            .orElseThrow(
                () ->
                    new IOException(
                        suspended.contains(pci)
                            ? "it is suspended, and only waking it would tell its minor number"
                            : "the driver does not give its minor number"));
    String uuid = facts.getOrDefault("GPU UUID", "?").contains("?") ? null : facts.get("GPU UUID");
    String model = facts.getOrDefault("Model", "NVIDIA GPU");
    String node = "/dev/nvidia" + minor;
    FileMode mode =
        new FileMode(
            Sysfs.number(parameters, "DeviceFileMode").orElse(0666),
            Sysfs.number(parameters, "DeviceFileUID").orElse(0),
            Sysfs.number(parameters, "DeviceFileGID").orElse(0));
    nodes.addOnDemand(
        node,
        DeviceNode.Role.GPU,
        MAJOR,
        minor,
        "0".equals(parameters.get("ModifyDeviceFiles")) ? null : mode);
    if (suspended.contains(pci)) {
      nodes.leaveClosed(node);
    }
    List<String> sideDoors =
        found.bus().drmNodesOf(pci).stream()
            .filter(path -> nodes.add(path, DeviceNode.Role.SIDE_DOOR, null))
            .toList();

    List<Integer> gpuInstances = Sysfs.numbered(host, instancesOf(minor), "gi");
    List<Unit> units =
        gpuInstances.isEmpty()
            ? List.of(new Unit(GpuId.ofCard(pci), null, List.of(node)))
            : instances(pci, minor, gpuInstances);
    if (units.isEmpty()) {
      found.withheld(pci, NO_INSTANCE);
    }
    for (Unit unit : units) {
      found.add(
          new Gpu(
              unit.id,
              pci,
              index,
              "NVIDIA",
              model,
              uuid,
              minor,
              unit.mig,
              null,
              unit.nodes,
              shared,
              sideDoors));
    }
  }

  private List<Unit> instances(String pci, int minor, List<Integer> gpuInstances)
      throws IOException {
    List<Unit> units = new ArrayList<>();
    for (int gi : gpuInstances) {
      Path giDir = instancesOf(minor).resolve("gi" + gi);
      for (int ci : Sysfs.numbered(host, giDir, "ci")) {
        List<String> needed =
            List.of(
                "/dev/nvidia" + minor,
                capability(giDir.resolve("access"), DeviceNode.Role.MIG),
                capability(giDir.resolve("ci" + ci + "/access"), DeviceNode.Role.MIG));
        units.add(new Unit(GpuId.ofInstance(pci, gi, ci), new Gpu.Mig(gi, ci, null), needed));
      }
    }
    return units;
  }

  private void addNodeWideNodes() throws IOException {
    Path config = CAPABILITIES.resolve("mig/config");
    if (host.exists(config) && capabilityMajor().isPresent()) {
      capability(config, DeviceNode.Role.MIG_ADMIN);
    }
    Path channels = Path.of("/dev/nvidia-caps-imex-channels");
    for (int channel : Sysfs.numbered(host, channels, "channel")) {
      nodes.add(channels + "/channel" + channel, DeviceNode.Role.IMEX_CHANNEL, null);
    }
  }

  /** Adds the node that a capability file names, and returns its path. */
  private String capability(Path file, DeviceNode.Role role) throws IOException {
    Map<String, String> fields = Sysfs.fields(found.files().text(file));
    int minor =
        Sysfs.number(fields, "DeviceFileMinor")
            .orElseThrow(() -> new IOException(file + ": it has no DeviceFileMinor"));
    String path = "/dev/nvidia-caps/nvidia-cap" + minor;
    FileMode mode =
        new FileMode(
            Sysfs.number(fields, "DeviceFileMode")
                .orElse(role == DeviceNode.Role.MIG ? 0444 : 0400),
            0,
            0);
    nodes.addOnDemand(
        path,
        role,
        capabilityMajor().orElse(null),
        minor,
        "0".equals(fields.get("DeviceFileModify")) ? null : mode);
    return path;
  }

  private Optional<Integer> capabilityMajor() throws IOException {
    Optional<Integer> loaded = nodes.majorOf("nvidia-caps");
    return loaded.isPresent()
        ? loaded
        : host.list(Path.of("/dev/nvidia-caps")).stream()
            .flatMap(path -> host.stat(path).stream())
            .map(Stat::major)
            .findFirst();
  }

  private NvidiaSmi smi() {
    if (smi == null) {
      smi =
          NvidiaSmi.ask(
              host, () -> host.processes(Set.of(), deadline), Budget.WITH_MARGIN.of(deadline));
    }
    return smi;
  }
}
