package gpuaudit.scheduler.container;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import com.fasterxml.jackson.databind.JsonNode;
import gpuaudit.host.HostFiles;
import gpuaudit.host.JsonFiles;
import gpuaudit.model.Allocation;
import gpuaudit.model.Gpu;
import gpuaudit.model.Inventory;
import gpuaudit.scheduler.GpuIds;
import gpuaudit.scheduler.Scene;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Set;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * What the kubelet has given to containers. A pod that is in neither of its files was given
 * nothing.
 *
 * @param entries the device plugins' allocations
 * @param claims the text of the DRA state, whose layout changes with every release
 */
record Checkpoint(Path file, List<JsonNode> entries, String claims) {
  private static final Pattern GPU_RESOURCE =
      Pattern.compile(
          "(?i).*(gpu|mig|gaudi).*|nvidia\\.com/(?!.*(nic|rdma|roce|hostdev|sriov|imex)).*");
  private static final Pattern NODE =
      Pattern.compile(
          "/dev/(nvidia\\d+|nvidia-caps/nvidia-cap\\d+|dri/renderD\\d+|accel/accel\\d+)");

  /** The checksum is left alone: it covers Go's way of printing the data. */
  static Checkpoint read(Path root) throws IOException {
    Path file = root.resolve("device-plugins/kubelet_internal_checkpoint");
    Path dra = root.resolve("dra_manager_state");
    if (!HostFiles.exists(root.resolve("pods")) && !HostFiles.exists(file)) {
      throw new IOException(root + " is not the kubelet's directory");
    }
    JsonNode data = HostFiles.exists(file) ? JsonFiles.read(file).path("Data") : null;
    if (data != null && !data.has("PodDeviceEntries")) {
      throw new IOException(file + ": it has no Data.PodDeviceEntries");
    }
    return new Checkpoint(
        file,
        data == null ? List.of() : JsonFiles.items(data.path("PodDeviceEntries")).toList(),
        HostFiles.exists(dra) ? HostFiles.text(dra) : "");
  }

  Allocation allocation(String pod, String container, String job, Scene scene) throws IOException {
    if (claims.contains(pod)) {
      throw new IOException("its pod has a DRA claim, which can't be read");
    }
    List<List<Gpu>> units = new ArrayList<>();
    boolean replicas = false;
    for (JsonNode entry : entries) {
      if (!entry.path("PodUID").asText().equals(pod)
          || !entry.path("ContainerName").asText().equals(container)) {
        continue;
      }
      // A list up to Kubernetes 1.19, and since then a list for each NUMA node.
      List<String> ids =
          JsonFiles.items(entry.path("DeviceIDs"))
              .flatMap(
                  value ->
                      value.isArray() ? JsonFiles.texts(value).stream() : Stream.of(value.asText()))
              .toList();
      List<List<Gpu>> named =
          ids.stream()
              .map(id -> id.replaceFirst("::\\d+$", ""))
              .distinct()
              .map(id -> GpuIds.named(id, job, scene))
              .toList();
      boolean gpuResource = GPU_RESOURCE.matcher(entry.path("ResourceName").asText()).matches();
      List<List<Gpu>> granted =
          !gpuResource || named.contains(List.of())
              ? grantedNodes(entry, scene.inventory())
              : List.of();
      if (gpuResource || !granted.isEmpty()) {
        units.addAll(granted.isEmpty() ? named : granted);
        replicas |= ids.stream().anyMatch(id -> id.matches(".*::\\d+|card\\d+-\\d+"));
      }
    }
    return GpuIds.allocation(file.toString(), units, replicas, false);
  }

  /**
   * A plugin's ids are its own affair, but its answer, a protobuf, has the nodes' paths in clear.
   */
  private static List<List<Gpu>> grantedNodes(JsonNode entry, Inventory inventory) {
    try {
      String answer =
          new String(Base64.getDecoder().decode(entry.path("AllocResp").asText("")), ISO_8859_1);
      Set<String> paths =
          NODE.matcher(answer).results().map(MatchResult::group).collect(Collectors.toSet());
      return Engine.behind(node -> paths.contains(node.path()), inventory);
    } catch (IllegalArgumentException notBase64) {
      return List.of();
    }
  }
}
