package gpuaudit.scheduler.container;

import com.fasterxml.jackson.databind.JsonNode;
import gpuaudit.host.HostFiles;
import gpuaudit.host.JsonFiles;
import gpuaudit.host.Proc;
import gpuaudit.host.Stat;
import gpuaudit.model.DeviceNode;
import gpuaudit.model.Gpu;
import gpuaudit.model.Inventory;
import gpuaudit.scheduler.GpuIds;
import gpuaudit.scheduler.Scene;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;

/** Reads dockerd's own files. They need no socket, and answer when the daemon hangs. */
public final class Docker extends Engine {
  private static final Pattern CONDOR_JOB = Pattern.compile("HTCJob(\\d+)_(\\d+)_.*");

  @Override
  String name() {
    return "docker";
  }

  @Override
  boolean isRunning(Scene scene) {
    return scene.processes().daemon("dockerd").isPresent();
  }

  @Override
  Optional<Setup> setup(String id, Scene scene) throws IOException {
    Path dir = dataRoot(scene).resolve("containers").resolve(id);
    if (!HostFiles.exists(dir)) {
      return Optional.empty();
    }
    Path source = dir.resolve("hostconfig.json");
    JsonNode host = JsonFiles.read(source);
    JsonNode config = JsonFiles.read(dir.resolve("config.v2.json"));
    String name = config.path("Name").asText(id).replaceFirst("^/", "");
    Grants grants =
        new Grants(
            host.path("Privileged").asBoolean(),
            Grants.parse(JsonFiles.texts(host.path("DeviceCgroupRules")).stream()),
            JsonFiles.texts(config.at("/Config/Env")));

    List<String> paths =
        JsonFiles.items(host.path("Devices"))
            .map(device -> device.path("PathOnHost").asText())
            .filter(path -> path.startsWith("/"))
            .toList();
    List<List<Gpu>> requested =
        new ArrayList<>(
            behind(node -> paths.stream().anyMatch(path -> names(path, node)), scene.inventory()));
    JsonFiles.items(host.path("DeviceRequests"))
        .forEach(request -> requested.addAll(requested(request, "docker:" + name, scene)));
    boolean onlyByVariable =
        requested.isEmpty()
            && host.path("Runtime").asText().startsWith("nvidia")
            && grants.visibleDevices().isPresent();

    List<String> startedBy = new ArrayList<>(grants.startedBy());
    CONDOR_JOB
        .matcher(name)
        .results()
        .forEach(job -> startedBy.add("htcondor:" + job.group(1) + "." + job.group(2)));
    return Optional.of(
        new Setup(name, source, onlyByVariable ? null : requested, grants, startedBy));
  }

  /** --device takes a node under any name, or a directory of them. */
  private static boolean names(String path, DeviceNode node) {
    return Path.of(node.path()).startsWith(path)
        || Stat.of(Path.of(path))
            .filter(
                stat ->
                    stat.isCharacterDevice()
                        && stat.major() == node.major()
                        && stat.minor() == node.minor())
            .isPresent();
  }

  /** One --gpus option, or a --device with a CDI name such as nvidia.com/gpu=0:1. */
  static List<List<Gpu>> requested(JsonNode request, String job, Scene scene) {
    Inventory inventory = scene.inventory();
    int count = request.path("Count").asInt();
    List<List<Gpu>> units = new ArrayList<>();
    inventory.gpus().stream()
        .filter(gpu -> count < 0 || gpu.index() < count)
        .forEach(gpu -> units.add(List.of(gpu)));
    for (String device : JsonFiles.texts(request.path("DeviceIDs"))) {
      String name = device.substring(device.indexOf('=') + 1);
      if (device.contains("=") && !device.substring(0, device.indexOf('=')).contains("gpu")) {
        continue;
      }
      if (name.equals("all")) {
        units.add(inventory.gpus());
      } else {
        // "0:1" is an instance by a number that only nvidia-smi knows, so it stays unnamed.
        units.add(name.matches("\\d+:\\d+") ? List.of() : GpuIds.named(name, job, scene));
      }
    }
    return units;
  }

  private static Path dataRoot(Scene scene) throws IOException {
    List<String> arguments =
        scene.processes().daemon("dockerd").map(Proc::commandLine).orElse(List.of());
    Path file = Path.of(Proc.option(arguments, "--config-file").orElse("/etc/docker/daemon.json"));
    String configured =
        HostFiles.value(file).orElse("").isEmpty()
            ? ""
            : JsonFiles.read(file).path("data-root").asText("");
    return Path.of(
        Proc.option(arguments, "--data-root")
            .orElse(configured.isEmpty() ? "/var/lib/docker" : configured));
  }
}
