package gpuaudit.scheduler.cdi;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import gpuaudit.host.Excerpt;
import gpuaudit.host.Host;
import gpuaudit.host.Json;
import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.DeviceNode;
import gpuaudit.model.evidence.Diagnosis;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.Inventory;
import gpuaudit.text.Io;
import gpuaudit.text.Words;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** The node's Container Device Interface specs. They are read when they are first needed. */
public final class Cdi {
  /** Where both have a device, the later one's counts. */
  private static final List<String> DIRECTORIES = List.of("/etc/cdi", "/var/run/cdi");

  private static final Pattern NAME = Pattern.compile("[\\w.-]+/[\\w.-]+=[\\w.:-]+");

  /** The kind that {@code nvidia-ctk cdi generate} writes, with every GPU of the node. */
  private static final String NVIDIA = "nvidia.com/gpu=";

  private static final int DRM_MAJOR = 226;
  private static final String NODES = "/containerEdits/deviceNodes";

  private static final Excerpt USED =
      Excerpt.of(
          (text, aliases) -> {
            try {
              return used(parse(text)).toString();
            } catch (IOException e) {
              return "";
            }
          });

  /** {@code nodes} include those that its spec gives to every device. */
  private record Device(String name, Path file, List<PassedNode> nodes) {
    boolean has(String path, Inventory inventory) {
      return PassedNode.includes(nodes, path, inventory);
    }

    boolean gives(Gpu gpu, Inventory inventory) {
      return gpu.nodes().stream().allMatch(path -> has(path, inventory));
    }
  }

  private final Host host;
  private @Nullable Map<String, Device> devices;

  public Cdi(Host host) {
    this.host = host;
  }

  public static boolean isName(String text) {
    return NAME.matcher(text).matches();
  }

  /** The nodes of the device KIND=NAME; nothing if no spec has it. */
  public Optional<List<PassedNode>> nodes(String name) {
    return Optional.ofNullable(devices().get(name)).map(Device::nodes);
  }

  /** The nodes of those of these devices that a spec has. */
  public List<PassedNode> nodesOfAll(List<String> names) {
    return names.stream().flatMap(name -> nodes(name).orElse(List.of()).stream()).toList();
  }

  private Map<String, Device> devices() {
    if (devices == null) {
      Map<String, Device> found = new LinkedHashMap<>();
      for (String directory : DIRECTORIES) {
        try {
          host.list(Path.of(directory)).forEach(file -> read(file, found));
        } catch (IOException e) {
          throw Io.unchecked(e);
        }
      }
      devices = found;
    }
    return devices;
  }

  private void read(Path file, Map<String, Device> found) {
    if (!file.toString().matches(".*\\.(json|yaml)")) {
      return;
    }
    JsonNode spec;
    try {
      spec = parse(host.text(file, USED));
    } catch (IOException e) {
      return; // The runtime can't use it either, and whoever needs its devices will miss them.
    }
    for (JsonNode device : spec.path("devices")) {
      String name = spec.path("kind").asText() + "=" + device.path("name").asText();
      List<PassedNode> nodes = new ArrayList<>(PassedNode.listed(device.at(NODES)));
      nodes.addAll(PassedNode.listed(spec.at(NODES)));
      found.put(name, new Device(name, file, nodes));
    }
  }

  private static JsonNode parse(String text) throws IOException {
    return text.matches("(?s)\\s*\\{\\s*\".*")
        ? Json.parse(text, "a CDI spec")
        : YamlTree.parse(text);
  }

  private static JsonNode used(JsonNode spec) {
    ObjectNode kept = Json.only(spec, "kind");
    ArrayNode devices = kept.putArray("devices");
    spec.path("devices")
        .forEach(device -> devices.add(withNodes(Json.only(device, "name"), device)));
    return withNodes(kept, spec);
  }

  private static JsonNode withNodes(ObjectNode kept, JsonNode whole) {
    kept.putObject("containerEdits").set("deviceNodes", PassedNode.used(whole.at(NODES)));
    return kept;
  }

  /** Whether NVIDIA's device plugin has written a spec, as it does to hand out GPUs through CDI. */
  public boolean servesDevicePlugin() {
    return devices().keySet().stream().anyMatch(name -> name.startsWith("k8s.device-plugin."));
  }

  /** Whether that plugin or a DRA driver has. Their kinds start with "k8s.". */
  public boolean servesKubernetes() {
    return devices().keySet().stream().anyMatch(name -> name.startsWith("k8s."));
  }

  /** A warning, if NVIDIA's spec no longer fits the GPUs. */
  public Optional<Diagnosis> staleness(String scheduler, Inventory inventory) {
    List<Device> own =
        devices().values().stream().filter(it -> it.name.startsWith(NVIDIA)).toList();
    if (own.isEmpty()) {
      return Optional.empty();
    }
    // A card that it never names may be left out on purpose, with --device-id.
    List<Gpu> lacking =
        inventory.gpus().stream()
            .filter(gpu -> own.stream().anyMatch(it -> it.has(gpu.cardNode(), inventory)))
            .filter(gpu -> own.stream().noneMatch(it -> it.gives(gpu, inventory)))
            .toList();
    Optional<String> wrong =
        own.stream().flatMap(device -> mistake(device, inventory).stream()).findFirst();
    if (lacking.isEmpty() && wrong.isEmpty()) {
      return Optional.empty();
    }
    List<Path> files = own.stream().map(Device::file).distinct().toList();
    return Optional.of(
        Diagnosis.of(scheduler, Cause.CDI_SPEC_STALE)
            .gpus(wrong.isPresent() ? List.of() : Gpu.ids(lacking))
            .saying(
                "The CDI spec in %s is out of date: it %s."
                    .formatted(Words.list(files), wrong.orElse("lacks " + Gpu.describe(lacking))),
                "Run `nvidia-ctk cdi generate --output="
                    + files.get(files.size() - 1)
                    + "`, and again after each change of the driver or of MIG.")
            .as(Diagnosis.Forecast::new));
  }

  private Optional<String> mistake(Device device, Inventory inventory) {
    for (PassedNode passed : device.nodes) {
      DeviceNode live = inventory.node(passed.path()).orElse(null);
      if (live != null && passed.major() >= 0 && passed.major() != live.major()) {
        return Optional.of(
            "has %s with the major %d, which is now %d"
                .formatted(live.path(), passed.major(), live.major()));
      }
      if (isGoneDrmNode(passed, inventory)) {
        return Optional.of(
            "names "
                + (passed.path().isEmpty() ? "a DRM node" : passed.path())
                + ", which has gone");
      }
      // The nodes of a GPU that is out of the audit are not in the inventory.
      if (live == null
          && passed.path().matches(".*\\d")
          && passed.path().startsWith("/dev/nvidia")
          && inventory.unavailable().isEmpty()) {
        return Optional.of("names " + passed.path() + ", which no GPU or instance has now");
      }
    }
    String name = device.name.substring(NVIDIA.length());
    List<Gpu> named = name.startsWith("GPU-") ? inventory.named(name) : List.of();
    return named.isEmpty() || device.has(named.get(0).cardNode(), inventory)
        ? Optional.empty()
        : Optional.of("does not give " + name + " its node " + named.get(0).cardNode());
  }

  /**
   * DRM nodes are numbered anew at each boot, and a runtime refuses a spec with one that is not
   * there.
   */
  private boolean isGoneDrmNode(PassedNode passed, Inventory inventory) {
    return (passed.major() == DRM_MAJOR || passed.path().startsWith("/dev/dri/"))
        && inventory.unavailable().isEmpty()
        && inventory.nodes().stream().noneMatch(passed::means)
        && (passed.path().isEmpty()
            || Host.ifKnown(() -> host.stat(Path.of(passed.path()))).isEmpty());
  }
}
