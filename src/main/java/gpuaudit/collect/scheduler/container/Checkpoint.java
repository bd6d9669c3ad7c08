package gpuaudit.collect.scheduler.container;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import gpuaudit.collect.scheduler.GpuNames;
import gpuaudit.collect.scheduler.NodeView;
import gpuaudit.evidence.Allocation;
import gpuaudit.evidence.Gpu;
import gpuaudit.evidence.Inventory;
import gpuaudit.evidence.JobId;
import gpuaudit.host.Aliases;
import gpuaudit.host.Excerpt;
import gpuaudit.host.Host;
import gpuaudit.host.Json;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Set;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What the kubelet has given to containers. A pod that is in neither of its files was given
 * nothing.
 *
 * @param entries the device plugins' allocations
 * @param dra the DRA state, whose layout changes with every release
 */
record Checkpoint(Path file, List<JsonNode> entries, Path dra, boolean missing) {
  private static final Pattern GPU_RESOURCE =
      Pattern.compile(
          "(?i).*(gpu|mig|gaudi).*|nvidia\\.com/(?!.*(nic|rdma|roce|hostdev|sriov|imex)).*");
  private static final Pattern NODE =
      Pattern.compile(
          "/dev/(nvidia\\d+|nvidia-caps/nvidia-cap\\d+|dri/renderD\\d+|accel/accel\\d+)");

  /** The checksum is left alone: it covers Go's way of printing the data. */
  static Checkpoint read(Host host, Path root) throws IOException {
    Path file = root.resolve("device-plugins/kubelet_internal_checkpoint");

    if (!host.exists(root.resolve("pods")) && !host.exists(file)) {
      throw new IOException(root + " is not the kubelet's directory");
    }
    JsonNode data =
        host.exists(file)
            ? Json.read(host, file, Excerpt.ofJson(Checkpoint::used)).path("Data")
            : null;
    if (data != null && !data.has("PodDeviceEntries")) {
      throw new IOException(file + ": it has no Data.PodDeviceEntries");
    }
    return new Checkpoint(
        file,
        data == null ? List.of() : Json.items(data.path("PodDeviceEntries")).toList(),
        root.resolve("dra_manager_state"),
        data == null);
  }

  /** With no container named, that of the whole pod. */
  Allocation allocation(String pod, @Nullable String container, JobId job, NodeView view)
      throws IOException {
    Excerpt mention = new Excerpt(pod, (text, aliases) -> text.contains(pod) ? pod : "");
    if (view.host().read(dra, mention).orElse("").contains(pod)) {
      throw new IOException("its pod has a DRA claim, which can't be read");
    }
    List<List<Gpu>> units = new ArrayList<>();
    List<String> names = new ArrayList<>();
    boolean replicas = false;
    for (JsonNode entry : entries) {
      if (!entry.path("PodUID").asText().equals(pod)
          || (container != null && !entry.path("ContainerName").asText().equals(container))) {
        continue;
      }
      // A list up to Kubernetes 1.19, and since then a list for each NUMA node.
      List<String> ids =
          Json.items(entry.path("DeviceIDs"))
              .flatMap(
                  value -> value.isArray() ? Json.texts(value).stream() : Stream.of(value.asText()))
              .toList();
      List<List<Gpu>> named =
          ids.stream()
              .map(id -> id.replaceFirst("::\\d+$", ""))
              .distinct()
              .map(id -> GpuNames.named(id, job, view))
              .toList();
      boolean gpuResource = GPU_RESOURCE.matcher(entry.path("ResourceName").asText()).matches();
      List<List<Gpu>> granted =
          !gpuResource || named.contains(List.of())
              ? grantedNodes(entry, view.inventory())
              : List.of();
      if (gpuResource || !granted.isEmpty()) {
        units.addAll(granted.isEmpty() ? named : granted);
        ids.forEach(id -> names.add(id.replaceFirst("::\\d+$", "")));
        replicas |= ids.stream().anyMatch(id -> id.matches(".*::\\d+|card\\d+-\\d+"));
      }
    }
    return GpuNames.withDoubt(
        GpuNames.allocation(file.toString(), units, replicas, false), names, job, view);
  }

  /**
   * A plugin's ids are its own affair, but its answer, a protobuf, has the nodes' paths in clear.
   */
  private static List<List<Gpu>> grantedNodes(JsonNode entry, Inventory inventory) {
    Set<String> paths = Set.copyOf(nodePaths(entry));
    return Engine.behind(node -> paths.contains(node.path()), inventory);
  }

  private static List<String> nodePaths(JsonNode entry) {
    try {
      String answer =
          new String(Base64.getDecoder().decode(entry.path("AllocResp").asText("")), ISO_8859_1);
      return NODE.matcher(answer).results().map(MatchResult::group).toList();
    } catch (IllegalArgumentException notBase64) {
      return List.of();
    }
  }

  /** What a bundle keeps. A plugin's answer also has variables and mounts for the container. */
  private static JsonNode used(JsonNode checkpoint, Aliases aliases) {
    ObjectNode kept = Json.only(checkpoint);
    ObjectNode data = kept.putObject("Data");
    if (checkpoint.path("Data").has("PodDeviceEntries")) {
      ArrayNode entries = data.putArray("PodDeviceEntries");
      for (JsonNode entry : checkpoint.at("/Data/PodDeviceEntries")) {
        ObjectNode own =
            Json.only(entry, "PodUID", "ContainerName", "ResourceName", "DeviceIDs")
                .put("AllocResp", String.join(" ", nodePaths(entry)).getBytes(ISO_8859_1));
        entries.add(
            Json.rename(own, "ContainerName", name -> aliases.of(Aliases.Kind.CONTAINER, name)));
      }
    }
    return kept;
  }
}
