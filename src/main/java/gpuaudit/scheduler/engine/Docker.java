package gpuaudit.scheduler.engine;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import gpuaudit.host.Aliases;
import gpuaudit.host.Excerpt;
import gpuaudit.host.Json;
import gpuaudit.model.evidence.Basis;
import gpuaudit.model.evidence.JobId;
import gpuaudit.model.snapshot.SchedulerNames;
import gpuaudit.node.process.Daemon;
import gpuaudit.scheduler.NodeView;
import gpuaudit.scheduler.cdi.Cdi;
import gpuaudit.scheduler.container.Container;
import gpuaudit.scheduler.container.ContainerSpec;
import gpuaudit.scheduler.container.Mps;
import gpuaudit.scheduler.container.Platform;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.BiFunction;

/** Reads dockerd's own files. They need no socket, and answer when the daemon hangs. */
public final class Docker extends Engine {
  private static final SchedulerNames NAMES =
      SchedulerNames.of("docker", "Docker", SchedulerNames.Role.ENGINE).startedBy("dockerd");

  private static final Excerpt HOST_CONFIG =
      Excerpt.ofJson(
          (config, aliases) -> {
            ObjectNode kept = Json.only(config, "Privileged", "DeviceCgroupRules", "Runtime");
            kept.set("RestartPolicy", Json.only(config.path("RestartPolicy"), "Name"));
            ArrayNode devices = kept.putArray("Devices");
            config.path("Devices").forEach(it -> devices.add(Json.only(it, "PathOnHost")));
            ArrayNode requests = kept.putArray("DeviceRequests");
            config
                .path("DeviceRequests")
                .forEach(it -> requests.add(Json.only(it, "Count", "DeviceIDs")));
            return kept;
          });

  public Docker() {
    super(NAMES, Platform.DOCKER, "/var/run/docker.sock");
  }

  @Override
  Optional<Setup> setup(Container container, NodeView view, Cdi cdi, Mps mps) throws IOException {
    String id = container.id();
    Path dataRoot = dataRoot(view);
    Path dir = dataRoot.resolve("containers").resolve(id);
    if (!view.host().exists(dir)) {
      return Optional.empty();
    }
    Path source = dir.resolve("hostconfig.json");
    JsonNode host = Json.read(view.host(), source, HOST_CONFIG);
    Excerpt used = Excerpt.ofJson((whole, aliases) -> used(whole, aliases, view.schedulers(), mps));
    JsonNode config = Json.read(view.host(), dir.resolve("config.v2.json"), used);
    String name = config.path("Name").asText(id).replaceFirst("^/", "");
    DockerRequest request = DockerRequest.read(id, host, config, dataRoot, view, cdi);
    ContainerSpec started =
        new ContainerSpec(
            host.path("Privileged").asBoolean(),
            false,
            ContainerSpec.parse(Json.texts(host.path("DeviceCgroupRules")).stream()),
            request.environment(),
            request.passed(),
            config
                .path("MountPoints")
                .valueStream()
                .map(mount -> mount.path("Source").asText())
                .toList(),
            List.of(),
            false);
    List<JobId> startedBy = new ArrayList<>(started.startedBy(view.schedulers()));
    view.schedulers()
        .forEach(scheduler -> scheduler.jobOfContainer(name).ifPresent(startedBy::add));
    Basis site =
        isExporter(config.at("/Config/Image").asText())
            ? Basis.EXPORTER
            : List.of("always", "unless-stopped").contains(host.at("/RestartPolicy/Name").asText())
                ? Basis.RESTARTING_CONTAINER
                : isRunByAUnit(id, name, view) ? Basis.UNIT_CONTAINER : null;
    return Optional.of(
        new Setup(name, source, request.gpus(NAMES.job(name)), started, startedBy, site));
  }

  /** The container is dockerd's child, but a unit that runs it keeps a client that names it. */
  private static boolean isRunByAUnit(String id, String name, NodeView view) {
    BiFunction<List<String>, Aliases, List<String>> used =
        (all, aliases) -> names(all, name) ? List.of(alias(name, aliases)) : List.of();
    return view.processes().roots().stream()
        .flatMap(process -> Daemon.named(view.host(), process, "docker").stream())
        .filter(client -> Container.isInAService(client.process(), view))
        .anyMatch(client -> names(client.arguments("the container " + id, used), name));
  }

  private static boolean names(List<String> arguments, String name) {
    return arguments.contains(name) || arguments.contains("--name=" + name);
  }

  /** What a bundle keeps of config.v2.json. */
  private static JsonNode used(
      JsonNode config, Aliases aliases, List<SchedulerNames> schedulers, Mps mps) {
    ObjectNode kept = Json.only(config, "Name", "Image", "Driver");
    Json.rename(kept, "Name", name -> alias(name.replaceFirst("^/", ""), schedulers, aliases));
    kept.set(
        "MountPoints",
        Json.array(
            config
                .path("MountPoints")
                .valueStream()
                .filter(mount -> mps.exposedBy(mount.path("Source").asText()).isPresent())
                .map(mount -> Json.only(mount, "Source"))));
    kept.putObject("Config")
        .put("Image", usedOfImage(config.at("/Config/Image").asText()))
        .set("Env", ContainerSpec.usedVariables(config.at("/Config/Env"), schedulers));
    return kept;
  }

  /** A name that a scheduler gave has the job's id in it, and nothing that a user chose. */
  private static String alias(String name, List<SchedulerNames> schedulers, Aliases aliases) {
    return schedulers.stream().anyMatch(scheduler -> scheduler.jobOfContainer(name).isPresent())
        ? name
        : alias(name, aliases);
  }

  private static Path dataRoot(NodeView view) throws IOException {
    String configured = daemonConfig(view).path("data-root").asText("");
    return Path.of(
        option(view, "--data-root").orElse(configured.isEmpty() ? "/var/lib/docker" : configured));
  }

  @Override
  Optional<String> defaultRuntime(NodeView view) throws IOException {
    JsonNode config = daemonConfig(view);
    return option(view, "--default-runtime")
        .or(() -> Optional.ofNullable(config.path("default-runtime").textValue()))
        .map(name -> config.path("runtimes").path(name).path("path").asText(name));
  }

  private static JsonNode daemonConfig(NodeView view) throws IOException {
    Path file = Path.of(option(view, "--config-file").orElse("/etc/docker/daemon.json"));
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

  private static Optional<String> option(NodeView view, String name) {
    return view.daemon("dockerd").flatMap(daemon -> daemon.option(name));
  }
}
