package gpuaudit.gpu;

import gpuaudit.host.Deadline;
import gpuaudit.host.HostFiles;
import gpuaudit.host.Stat;
import gpuaudit.model.DeviceNode;
import gpuaudit.model.FileMode;
import gpuaudit.model.Gpu;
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
  private static final Path DRIVER = Path.of("/proc/driver/nvidia");
  private static final Path CAPABILITIES = DRIVER.resolve("capabilities");

  private final Gpus found;
  private final DeviceNodes nodes;
  private final Deadline deadline;
  private final boolean withMigUuids;
  private final Map<String, String> parameters = fieldsOf(DRIVER.resolve("params"));
  private @Nullable NvidiaSmi smi;

  Nvidia(Gpus found, Deadline deadline, boolean withMigUuids) {
    this.found = found;
    this.nodes = found.nodes();
    this.deadline = deadline;
    this.withMigUuids = withMigUuids;
  }

  void find() throws IOException {
    // Reading `information` goes into the driver, so one sick GPU must not hold up the others.
    Map<String, Future<String>> cards = new TreeMap<>(PciBus.ORDER);
    for (Path dir : HostFiles.list(DRIVER.resolve("gpus"))) {
      cards.put(
          HostFiles.name(dir), Deadline.start(() -> HostFiles.text(dir.resolve("information"))));
    }
    List<String> shared =
        Stream.of("/dev/nvidiactl", "/dev/nvidia-uvm")
            .filter(path -> nodes.add(path, DeviceNode.Role.SHARED, null))
            .toList();

    for (Map.Entry<String, Future<String>> card : cards.entrySet()) {
      String pci = card.getKey();
      try {
        Map<String, String> facts =
            HostFiles.fields(deadline.await("reading its driver information", card.getValue()));
        if ("Yes".equals(facts.getOrDefault("GPU Excluded", facts.get("Blacklisted")))) {
          found.withheld(pci, "excluded by a driver parameter");
          continue;
        }
        addCard(pci, found.nextIndex(), facts, shared);
      } catch (IOException e) {
        found.broken(pci, HostFiles.reason(e));
      }
    }
    for (String pci : PciBus.devices(VENDOR, "0x03")) {
      if (!cards.containsKey(pci)) {
        found.unknownToDriver(pci);
      }
    }
    addNodeWideNodes();
    Matcher version =
        Pattern.compile("\\d+\\.\\d+(\\.\\d+)?")
            .matcher(HostFiles.value(DRIVER.resolve("version")).orElse(""));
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
        PciBus.drmNodesOf(pci).stream()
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
        Gpu.Mig mig = new Gpu.Mig(gi, ci, withMigUuids ? smi().uuidOf(pci, gi, ci) : null);
        units.add(
            new Gpu(
                pci + "/" + gi + "/" + ci,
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
                    pci,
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
    if (HostFiles.exists(config) && capabilityMajor().isPresent()) {
      capability(config, DeviceNode.Role.MIG_ADMIN);
    }
    Path channels = Path.of("/dev/nvidia-caps-imex-channels");
    for (int channel : numbered(channels, "channel")) {
      nodes.add(channels + "/channel" + channel, DeviceNode.Role.IMEX_CHANNEL, null);
    }
  }

  /** Adds the node that a capability file names, and returns its path. */
  private String capability(Path file, DeviceNode.Role role) throws IOException {
    Map<String, String> fields = HostFiles.fields(HostFiles.text(file));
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
        HostFiles.list(Path.of("/dev/nvidia-caps")).stream()
            .flatMap(path -> Stat.of(path).stream())
            .map(Stat::major)
            .findFirst();
    return nodes.majorOf("nvidia-caps").or(() -> fromNodes);
  }

  private NvidiaSmi smi() {
    if (smi == null) {
      smi = NvidiaSmi.ask(deadline.share(0.8));
    }
    return smi;
  }

  /** The numbers of the entries named {@code prefix} and a number, in order. */
  private static List<Integer> numbered(Path dir, String prefix) throws IOException {
    Predicate<String> named = Pattern.compile(prefix + "\\d{1,6}").asMatchPredicate();
    return HostFiles.list(dir).stream()
        .map(HostFiles::name)
        .filter(named)
        .map(name -> Integer.valueOf(name.substring(prefix.length())))
        .sorted()
        .toList();
  }

  private static Map<String, String> fieldsOf(Path file) {
    return HostFiles.fields(HostFiles.value(file).orElse(""));
  }

  private static Optional<Integer> number(Map<String, String> fields, String name) {
    return Optional.ofNullable(fields.get(name))
        .filter(value -> value.matches("\\d{1,9}"))
        .map(Integer::valueOf);
  }
}
