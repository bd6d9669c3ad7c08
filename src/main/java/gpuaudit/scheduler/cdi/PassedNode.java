package gpuaudit.scheduler.cdi;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import gpuaudit.host.Json;
import gpuaudit.model.evidence.DeviceFamily;
import gpuaudit.model.evidence.DeviceNode;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.Inventory;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * A device node that a runtime, a plugin or a CDI spec passes to a container.
 *
 * @param path as the host's /dev has it; empty unless it is a name that GPU drivers use
 * @param major negative if only the path is given, and then so is {@code minor}
 */
public record PassedNode(String path, int major, int minor) {
  /** It may stand behind a prefix, such as the root of NVIDIA's driver container. */
  public static final Pattern PATH =
      Pattern.compile(
          "/dev/(?:nvidia(?:\\d+|ctl|-uvm(?!-))|nvidia-caps/nvidia-cap\\d+|dri/(?:renderD|card)\\d+"
              + "|accel/accel\\d+|kfd)|"
              + DeviceFamily.allNodes());

  /** The character devices in an OCI or a CDI list. */
  public static List<PassedNode> listed(JsonNode devices) {
    return devices
        .valueStream()
        .filter(device -> device.path("type").asText("c").matches("[cu]?"))
        .map(PassedNode::of)
        .toList();
  }

  private static PassedNode of(JsonNode device) {
    Matcher known = PATH.matcher(device.path("hostPath").asText(device.path("path").asText()));
    String path = known.find() ? known.group() : "";
    // CDI leaves out a number that is 0.
    int major = device.path("major").asInt();
    return major > 0 ? new PassedNode(path, major, device.path("minor").asInt()) : at(path);
  }

  public static PassedNode at(String path) {
    return new PassedNode(path, -1, -1);
  }

  /** What a bundle keeps of such a list. */
  public static JsonNode used(JsonNode devices) {
    ArrayNode kept = Json.array(Stream.empty());
    for (PassedNode node : listed(devices)) {
      kept.addObject().put("path", node.path).put("major", node.major).put("minor", node.minor);
    }
    return kept;
  }

  /** Numbers decide, since a node can be given any name. With an old major only the name tells. */
  public boolean means(DeviceNode node) {
    return major == node.major() ? minor == node.minor() : path.equals(node.path());
  }

  public static boolean includes(List<PassedNode> passed, String path, Inventory inventory) {
    return inventory
        .node(path)
        .filter(node -> passed.stream().anyMatch(each -> each.means(node)))
        .isPresent();
  }

  /** The GPUs that these nodes give, card by card. */
  public static List<List<Gpu>> gpus(List<PassedNode> passed, Inventory inventory) {
    // Beside the capability of an instance that has gone, a card's node means none of the others.
    List<String> gone =
        passed.stream()
            .map(PassedNode::path)
            .filter(path -> path.contains("nvidia-cap") && inventory.node(path).isEmpty())
            .toList();
    List<String> live =
        inventory.nodes().stream()
            .filter(node -> passed.stream().anyMatch(each -> each.means(node)))
            .map(DeviceNode::path)
            .toList();
    List<List<Gpu>> given = new ArrayList<>();
    for (List<Gpu> card : inventory.cards()) {
      List<String> paths = new ArrayList<>(card.get(0).mig() == null ? List.of() : gone);
      card.forEach(gpu -> gpu.allNodes().stream().filter(live::contains).forEach(paths::add));
      given.add(inventory.grantedBy(paths));
    }
    return given.stream().filter(gpus -> !gpus.isEmpty()).toList();
  }
}
