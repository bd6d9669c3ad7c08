package gpuaudit.scheduler.engine;

import com.fasterxml.jackson.databind.JsonNode;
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

/** Reads dockerd's own files. They need no socket, and answer when the daemon hangs. */
public final class Docker extends Engine {
  private static final SchedulerNames NAMES =
      SchedulerNames.of("docker", "Docker", SchedulerNames.Role.ENGINE).startedBy("dockerd");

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
    DockerRequest request = DockerRequest.read(id, host, config, dataRoot(view), view, cdi);
    ContainerSpec started =
        new ContainerSpec(
            host.path("Privileged").asBoolean(),
            false,
            ContainerSpec.parse(Json.texts(host.path("DeviceCgroupRules")).stream()),
            request.environment(),
            request.passed(),
            Json.items(config.path("MountPoints"))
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
                  Json.only(config, "Name", "Image", "Driver"),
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
              .set("Env", ContainerSpec.usedVariables(config.at("/Config/Env"), schedulers));
          return kept;
        });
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
