package gpuaudit.collect.gpu;

import gpuaudit.evidence.DeviceNode;
import gpuaudit.evidence.FileMode;
import gpuaudit.evidence.Gpu;
import gpuaudit.evidence.GpuId;
import gpuaudit.host.Budget;
import gpuaudit.host.Deadline;
import gpuaudit.host.Excerpt;
import gpuaudit.host.Host;
import gpuaudit.host.Stat;
import gpuaudit.text.Errors;
import gpuaudit.text.Words;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.Future;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Finds NVIDIA GPUs and MIG instances in /proc/driver/nvidia, /sys and /dev. */
final class Nvidia {
  private static final String VENDOR = "0x10de";
  private static final int MAJOR = 195;
  private static final Pattern VERSION = Pattern.compile("\\d+\\.\\d+(\\.\\d+)?");
  private static final Path DRIVER = Path.of("/proc/driver/nvidia");
  private static final Path CAPABILITIES = DRIVER.resolve("capabilities");

  private final Gpus found;
  private final Host host;
  private final DeviceNodes nodes;
  private final Deadline deadline;
  private final boolean withMigUuids;
  private final Map<String, String> parameters;
  private @Nullable NvidiaSmi smi;

  Nvidia(Gpus found, Deadline deadline, boolean withMigUuids) {
    this.found = found;
    this.host = found.host();
    this.nodes = found.nodes();
    this.deadline = deadline;
    this.withMigUuids = withMigUuids;
    parameters = Sysfs.fields(host.value(DRIVER.resolve("params")).orElse(""));
  }

  void find() throws IOException {
    // Reading `information` goes into the driver, so one sick GPU must not hold up the others.
    Map<String, Future<String>> cards = new TreeMap<>(PciBus.ORDER);
    for (Path dir : host.list(DRIVER.resolve("gpus"))) {
      cards.put(
          Sysfs.name(dir),
          deadline.start(() -> host.text(dir.resolve("information"), Excerpt.WHOLE)));
    }
    List<String> shared =
        Stream.of("/dev/nvidiactl", "/dev/nvidia-uvm")
            .filter(path -> nodes.add(path, DeviceNode.Role.SHARED, null))
            .toList();

    for (Map.Entry<String, Future<String>> card : cards.entrySet()) {
      String pci = card.getKey();
      try {
        Map<String, String> facts =
            Sysfs.fields(deadline.await("reading its driver information", card.getValue()));
        if ("Yes".equals(facts.getOrDefault("GPU Excluded", facts.get("Blacklisted")))) {
          found.withheld(pci, "excluded by a driver parameter");
          continue;
        }
        addCard(pci, found.nextIndex(), facts, shared);
      } catch (IOException e) {
        found.broken(pci, Errors.reason(e));
      }
    }
    for (String pci : found.bus().devices(VENDOR, "0x03")) {
      if (!cards.containsKey(pci)) {
        found.unknownToDriver(pci);
      }
    }
    addNodeWideNodes();
    Matcher version =
        VERSION.matcher(
            host.ifReadable(DRIVER.resolve("version"), Excerpt.matching(VERSION)).orElse(""));
    if (version.find()) {
      found.driver("NVIDIA " + version.group());
    }
  }

  private void addCard(String pci, int index, Map<String, String> facts, List<String> shared)
      throws IOException {
    int minor =
        number(facts, "Device Minor")
            .or(() -> smi().minorOf(pci))
            .orElseThrow(() -> new IOException("the driver does not give its minor number"));
    String uuid = facts.getOrDefault("GPU UUID", "?").contains("?") ? null : facts.get("GPU UUID");
    String model = facts.getOrDefault("Model", "NVIDIA GPU");
    String node = "/dev/nvidia" + minor;
    FileMode mode =
        new FileMode(
            number(parameters, "DeviceFileMode").orElse(0666),
            number(parameters, "DeviceFileUID").orElse(0),
            number(parameters, "DeviceFileGID").orElse(0));
    if (!nodes.add(
        node, DeviceNode.Role.GPU, "0".equals(parameters.get("ModifyDeviceFiles")) ? null : mode)) {
      nodes.addMissing(node, DeviceNode.Role.GPU, MAJOR, minor, mode);
    }
    List<String> sideDoors =
        found.bus().drmNodesOf(pci).stream()
            .filter(path -> nodes.add(path, DeviceNode.Role.SIDE_DOOR, null))
            .toList();

    // The directory is named after the minor, not after the nvidia-smi index.
    Path instances = CAPABILITIES.resolve("gpu" + minor + "/mig");
    List<Gpu> units = new ArrayList<>();
    for (int gi : numbered(instances, "gi")) {
      Path giDir = instances.resolve("gi" + gi);
      for (int ci : numbered(giDir, "ci")) {
        List<String> needed =
            List.of(
                node,
                capability(giDir.resolve("access"), DeviceNode.Role.MIG),
                capability(giDir.resolve("ci" + ci + "/access"), DeviceNode.Role.MIG));
        Gpu.Mig mig = withMigUuids ? smi().instance(pci, gi, ci) : new Gpu.Mig(gi, ci, null);
        units.add(
            new Gpu(
                GpuId.ofInstance(pci, gi, ci),
                pci,
                index,
                "NVIDIA",
                model,
                uuid,
                minor,
                mig,
                null,
                needed,
                shared,
                sideDoors));
      }
    }
    found.add(
        units.isEmpty()
            ? List.of(
                new Gpu(
                    GpuId.ofCard(pci),
                    pci,
                    index,
                    "NVIDIA",
                    model,
                    uuid,
                    minor,
                    null,
                    null,
                    List.of(node),
                    shared,
                    sideDoors))
            : units);
  }

  private void addNodeWideNodes() throws IOException {
    Path config = CAPABILITIES.resolve("mig/config");
    if (host.exists(config) && capabilityMajor().isPresent()) {
      capability(config, DeviceNode.Role.MIG_ADMIN);
    }
    Path channels = Path.of("/dev/nvidia-caps-imex-channels");
    for (int channel : numbered(channels, "channel")) {
      nodes.add(channels + "/channel" + channel, DeviceNode.Role.IMEX_CHANNEL, null);
    }
  }

  /** Adds the node that a capability file names, and returns its path. */
  private String capability(Path file, DeviceNode.Role role) throws IOException {
    Map<String, String> fields = Sysfs.fields(host.text(file, Excerpt.WHOLE));
    int minor =
        number(fields, "DeviceFileMinor")
            .orElseThrow(() -> new IOException(file + ": it has no DeviceFileMinor"));
    String path = "/dev/nvidia-caps/nvidia-cap" + minor;
    FileMode mode =
        new FileMode(
            number(fields, "DeviceFileMode").orElse(role == DeviceNode.Role.MIG ? 0444 : 0400),
            0,
            0);
    if (!nodes.add(path, role, "0".equals(fields.get("DeviceFileModify")) ? null : mode)) {
      int major =
          capabilityMajor()
              .orElseThrow(
                  () ->
                      new IOException(path + " is missing, and /proc/devices has no nvidia-caps"));
      nodes.addMissing(path, role, major, minor, mode);
    }
    return path;
  }

  private Optional<Integer> capabilityMajor() throws IOException {
    Optional<Integer> fromNodes =
        host.list(Path.of("/dev/nvidia-caps")).stream()
            .flatMap(path -> host.stat(path).stream())
            .map(Stat::major)
            .findFirst();
    return nodes.majorOf("nvidia-caps").or(() -> fromNodes);
  }

  private NvidiaSmi smi() {
    if (smi == null) {
      smi = NvidiaSmi.ask(host, Budget.WITH_MARGIN.of(deadline));
    }
    return smi;
  }

  /** The numbers of the entries named {@code prefix} and a number, in order. */
  private List<Integer> numbered(Path dir, String prefix) throws IOException {
    Predicate<String> named =
        name -> name.startsWith(prefix) && isNumber(name.substring(prefix.length()));
    return host.list(dir).stream()
        .map(Sysfs::name)
        .filter(named)
        .map(name -> Integer.valueOf(name.substring(prefix.length())))
        .sorted()
        .toList();
  }

  private static boolean isNumber(String text) {
    return Words.isNumber(text) && text.length() < 10;
  }

  private static Optional<Integer> number(Map<String, String> fields, String name) {
    return Optional.ofNullable(fields.get(name)).filter(Nvidia::isNumber).map(Integer::valueOf);
  }
}
