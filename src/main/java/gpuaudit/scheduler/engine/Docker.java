package gpuaudit.scheduler.engine;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import gpuaudit.host.Aliases;
import gpuaudit.host.Excerpt;
import gpuaudit.host.Host;
import gpuaudit.host.Json;
import gpuaudit.model.evidence.Basis;
import gpuaudit.model.evidence.DeviceNode;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.Inventory;
import gpuaudit.model.evidence.JobId;
import gpuaudit.model.snapshot.SchedulerNames;
import gpuaudit.node.process.Daemon;
import gpuaudit.scheduler.GpuNames;
import gpuaudit.scheduler.NodeView;
import gpuaudit.scheduler.cdi.Cdi;
import gpuaudit.scheduler.cdi.PassedNode;
import gpuaudit.scheduler.container.Container;
import gpuaudit.scheduler.container.Grants;
import gpuaudit.scheduler.container.Mps;
import gpuaudit.scheduler.container.Platform;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** Reads dockerd's own files. They need no socket, and answer when the daemon hangs. */
public final class Docker extends Engine {
  private static final SchedulerNames NAMES =
      SchedulerNames.of("docker", "Docker", SchedulerNames.Role.ENGINE);

  private static final Excerpt HOST_CONFIG =
      Excerpt.ofJson(
          (config, aliases) -> {
            ObjectNode kept = Json.only(config, "Privileged", "DeviceCgroupRules", "Runtime");
            kept.set("RestartPolicy", Json.only(config.path("RestartPolicy"), "Name"));
            kept.set(
                "Devices",
                Json.array(
                    Json.items(config.path("Devices"))
                        .map(device -> Json.only(device, "PathOnHost"))));
            return kept.set(
                "DeviceRequests",
                Json.array(
                    Json.items(config.path("DeviceRequests"))
                        .map(request -> Json.only(request, "Count", "DeviceIDs"))));
          });

  @Override
  public SchedulerNames names() {
    return NAMES;
  }

  @Override
  Platform platform() {
    return Platform.DOCKER;
  }

  @Override
  Path socket() {
    return Path.of("/var/run/docker.sock");
  }

  @Override
  boolean isRunning(NodeView view) {
    return view.daemon("dockerd").isPresent();
  }

  @Override
  Optional<Setup> setup(Container container, NodeView view, Cdi cdi, Mps mps) throws IOException {
    String id = container.id();
    Path dir = dataRoot(view).resolve("containers").resolve(id);
    if (!view.host().exists(dir)) {
      return Optional.empty();
    }
    Path source = dir.resolve("hostconfig.json");
    JsonNode host = Json.read(view.host(), source, HOST_CONFIG);
    JsonNode config =
        Json.read(
            view.host(), dir.resolve("config.v2.json"), configExcerpt(view.schedulers(), mps));
    String name = config.path("Name").asText(id).replaceFirst("^/", "");
    List<PassedNode> nodes = nodes(host, cdi, view);
    Grants grants =
        new Grants(
            host.path("Privileged").asBoolean(),
            Grants.parse(Json.texts(host.path("DeviceCgroupRules")).stream()),
            Json.texts(config.at("/Config/Env")),
            nodes,
            Json.items(config.path("MountPoints"))
                .map(mount -> mount.path("Source").asText())
                .toList());
    List<List<Gpu>> requested = new ArrayList<>(PassedNode.gpus(nodes, view.inventory()));
    Json.items(host.path("DeviceRequests"))
        .forEach(request -> requested.addAll(requested(request, NAMES.job(name), view, cdi)));
    boolean onlyByVariable =
        requested.isEmpty()
            && host.path("Runtime").asText().startsWith("nvidia")
            && grants.visibleDevices().isPresent();

    List<JobId> startedBy = new ArrayList<>(grants.startedBy(view.schedulers()));
    view.schedulers()
        .forEach(scheduler -> scheduler.jobOfContainer(name).ifPresent(startedBy::add));
    Basis site =
        isExporter(config.at("/Config/Image").asText())
            ? Basis.EXPORTER
            : List.of("always", "unless-stopped").contains(host.at("/RestartPolicy/Name").asText())
                ? Basis.RESTARTING_CONTAINER
                : isRunByAUnit(id, name, view) ? Basis.UNIT_CONTAINER : null;
    List<String> names =
        Json.items(host.path("DeviceRequests"))
            .flatMap(request -> Json.texts(request.path("DeviceIDs")).stream())
            .map(device -> device.substring(device.indexOf('=') + 1))
            .toList();
    return Optional.of(
        new Setup(name, source, onlyByVariable ? null : requested, grants, startedBy, site, names));
  }

  /** What --device passes to it, as paths or as CDI names. */
  private static List<PassedNode> nodes(JsonNode hostConfig, Cdi cdi, NodeView view) {
    List<String> paths =
        Json.items(hostConfig.path("Devices"))
            .map(device -> device.path("PathOnHost").asText())
            .filter(path -> path.startsWith("/"))
            .toList();
    return Stream.concat(
            view.inventory().nodes().stream()
                .filter(node -> paths.stream().anyMatch(path -> names(view.host(), path, node)))
                .map(node -> PassedNode.at(node.path())),
            Json.items(hostConfig.path("DeviceRequests"))
                .flatMap(request -> Json.texts(request.path("DeviceIDs")).stream())
                .filter(Cdi::isName)
                .flatMap(name -> cdi.nodes(name).orElse(List.of()).stream()))
        .toList();
  }

  /** The container is dockerd's child, but a unit that runs it keeps a client that names it. */
  private static boolean isRunByAUnit(String id, String name, NodeView view) {
    return view.processes().roots().stream()
        .flatMap(process -> Daemon.named(view.host(), process, "docker").stream())
        .filter(client -> Container.isInAService(client.process(), view))
        .anyMatch(
            client ->
                names(
                    client.arguments(
                        "the container " + id,
                        (all, aliases) ->
                            names(all, name) ? List.of(alias(name, aliases)) : List.of()),
                    name));
  }

  private static boolean names(List<String> arguments, String name) {
    return arguments.contains(name) || arguments.contains("--name=" + name);
  }

  private static Excerpt configExcerpt(List<SchedulerNames> schedulers, Mps mps) {
    return Excerpt.ofJson(
        (config, aliases) -> {
          ObjectNode kept =
              Json.rename(
                  Json.only(config, "Name"),
                  "Name",
                  name -> alias(name.replaceFirst("^/", ""), schedulers, aliases));
          kept.set(
              "MountPoints",
              Json.array(
                  Json.items(config.path("MountPoints"))
                      .filter(mount -> mps.exposedBy(mount.path("Source").asText()).isPresent())
                      .map(mount -> Json.only(mount, "Source"))));
          kept.putObject("Config")
              .put("Image", usedOfImage(config.at("/Config/Image").asText()))
              .set("Env", Grants.usedVariables(config.at("/Config/Env"), schedulers));
          return kept;
        });
  }

  /** A name that a scheduler gave has the job's id in it, and nothing that a user chose. */
  private static String alias(String name, List<SchedulerNames> schedulers, Aliases aliases) {
    return schedulers.stream().anyMatch(scheduler -> scheduler.jobOfContainer(name).isPresent())
        ? name
        : alias(name, aliases);
  }

  /** --device takes a node under any name, or a directory of them. */
  private static boolean names(Host host, String path, DeviceNode node) {
    return Path.of(node.path()).startsWith(path)
        || host.stat(Path.of(path))
            .filter(
                stat ->
                    stat.isCharacterDevice()
                        && stat.major() == node.major()
                        && stat.minor() == node.minor())
            .isPresent();
  }

  /** One --gpus option, or a CDI name such as nvidia.com/gpu=0:1 that no spec has any longer. */
  public static List<List<Gpu>> requested(JsonNode request, JobId job, NodeView view, Cdi cdi) {
    Inventory inventory = view.inventory();
    int count = request.path("Count").asInt();
    List<List<Gpu>> units = new ArrayList<>();
    inventory.gpus().stream()
        .filter(gpu -> count < 0 || gpu.index() < count)
        .forEach(gpu -> units.add(List.of(gpu)));
    for (String device : Json.texts(request.path("DeviceIDs"))) {
      String name = device.substring(device.indexOf('=') + 1);
      if (device.contains("=")
          && (!device.substring(0, device.indexOf('=')).contains("gpu")
              || cdi.nodes(device).isPresent())) {
        continue;
      }
      if (name.equals("all")) {
        units.add(inventory.gpus());
      } else {
        // "0:1" is an instance by a number that only nvidia-smi knows, so it stays unnamed.
        units.add(name.matches("\\d+:\\d+") ? List.of() : GpuNames.named(name, job, view));
      }
    }
    return units;
  }

  private static Path dataRoot(NodeView view) throws IOException {
    String configured = daemonConfig(view).path("data-root").asText("");
    return Path.of(
        view.daemon("dockerd")
            .flatMap(daemon -> daemon.option("--data-root"))
            .orElse(configured.isEmpty() ? "/var/lib/docker" : configured));
  }

  @Override
  Optional<String> defaultRuntime(NodeView view) throws IOException {
    JsonNode config = daemonConfig(view);
    return view.daemon("dockerd")
        .flatMap(daemon -> daemon.option("--default-runtime"))
        .or(() -> Optional.ofNullable(config.path("default-runtime").textValue()))
        .map(name -> config.path("runtimes").path(name).path("path").asText(name));
  }

  private static JsonNode daemonConfig(NodeView view) throws IOException {
    Path file =
        Path.of(
            view.daemon("dockerd")
                .flatMap(daemon -> daemon.option("--config-file"))
                .orElse("/etc/docker/daemon.json"));
    Excerpt used =
        Excerpt.ofJson(
            (config, aliases) -> {
              ObjectNode kept = Json.only(config, "data-root", "default-runtime");
              ObjectNode runtimes = kept.putObject("runtimes");
              config
                  .path("runtimes")
                  .forEachEntry((name, runtime) -> runtimes.set(name, Json.only(runtime, "path")));
              return kept;
            });
    String text = view.host().value(file, used).orElse("");
    return Json.parse(text.isEmpty() ? "{}" : text, file.toString());
  }
}
