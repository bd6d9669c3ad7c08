package gpuaudit.scheduler.container;

import com.fasterxml.jackson.databind.JsonNode;
import gpuaudit.host.HostFiles;
import gpuaudit.host.JsonFiles;
import gpuaudit.model.DeviceNode;
import gpuaudit.scheduler.Scene;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.regex.Pattern;

/**
 * Reads root's container storage. Podman has no daemon, so it is present only while it runs one.
 */
public final class Podman extends Engine {
  private static final Pattern GRAPH_ROOT =
      Pattern.compile("(?m)^\\s*graphroot\\s*=\\s*\"(/[^\"]*)\"");

  @Override
  String name() {
    return "podman";
  }

  @Override
  boolean isRunning(Scene scene) {
    return false;
  }

  @Override
  Optional<Setup> setup(String id, Scene scene) throws IOException {
    String root =
        GRAPH_ROOT
            .matcher(HostFiles.value(Path.of("/etc/containers/storage.conf")).orElse(""))
            .results()
            .map(found -> found.group(1))
            .findFirst()
            .orElse("/var/lib/containers/storage");
    for (Path store : HostFiles.list(Path.of(root))) {
      Path source = store.resolve(id).resolve("userdata/config.json");
      if (HostFiles.name(store).endsWith("-containers") && HostFiles.exists(source)) {
        JsonNode spec = JsonFiles.read(source);
        Grants grants = Grants.ofSpec(spec);
        // A privileged container's list has every device of the host, none of them requested.
        List<JsonNode> devices =
            grants.privileged()
                ? List.of()
                : JsonFiles.items(spec.at("/linux/devices"))
                    .filter(device -> device.path("type").asText().equals("c"))
                    .toList();
        Predicate<DeviceNode> listed =
            node ->
                devices.stream()
                    .anyMatch(
                        device ->
                            device.path("major").asInt() == node.major()
                                && device.path("minor").asInt() == node.minor());
        return Optional.of(
            new Setup(
                nameOf(id, store),
                source,
                behind(listed, scene.inventory()),
                grants,
                grants.startedBy()));
      }
    }
    return Optional.empty();
  }

  private static String nameOf(String id, Path store) throws IOException {
    for (Path index :
        List.of(store.resolve("containers.json"), store.resolve("volatile-containers.json"))) {
      Optional<String> name =
          HostFiles.exists(index)
              ? JsonFiles.items(JsonFiles.read(index))
                  .filter(entry -> entry.path("id").asText().equals(id))
                  .flatMap(entry -> JsonFiles.texts(entry.path("names")).stream())
                  .findFirst()
              : Optional.empty();
      if (name.isPresent()) {
        return name.get();
      }
    }
    return id.substring(0, 12);
  }
}
