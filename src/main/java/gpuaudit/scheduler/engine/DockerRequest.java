package gpuaudit.scheduler.engine;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import gpuaudit.host.Excerpt;
import gpuaudit.host.Host;
import gpuaudit.host.Json;
import gpuaudit.host.Stat;
import gpuaudit.model.evidence.DeviceNode;
import gpuaudit.model.evidence.Inventory;
import gpuaudit.model.evidence.JobId;
import gpuaudit.scheduler.NodeView;
import gpuaudit.scheduler.cdi.Cdi;
import gpuaudit.scheduler.cdi.PassedNode;
import gpuaudit.scheduler.container.ContainerSpec;
import gpuaudit.scheduler.container.Mps;
import gpuaudit.scheduler.container.Runtimes;
import gpuaudit.text.Lists;
import gpuaudit.text.Words;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * What a Docker container asked for. A CDI name or an instance's number means what it did at the
 * start, so the nodes that the runtime then passed decide, where it has recorded any.
 *
 * @param variable NVIDIA's, if that is how it asks
 * @param recorded the nodes in its runtime's spec; none if that can't be read
 */
record DockerRequest(
    JsonNode hostConfig,
    List<String> configured,
    Optional<String> variable,
    List<PassedNode> recorded,
    NodeView view,
    Cdi cdi) {
  /** Under the system's containerd, and under one that dockerd starts. */
  private static final List<String> BUNDLES =
      List.of(
          "/run/containerd/io.containerd.runtime.v2.task/moby",
          "/run/docker/containerd/daemon/io.containerd.runtime.v2.task/moby");

  static DockerRequest read(
      String id, JsonNode hostConfig, JsonNode config, Path dataRoot, NodeView view, Cdi cdi) {
    List<String> configured = Json.texts(config.at("/Config/Env"));
    boolean byRequest = !hostConfig.path("DeviceRequests").isEmpty();
    Optional<String> variable =
        byRequest || !Runtimes.isNvidias(hostConfig.path("Runtime").asText())
            ? Optional.empty()
            : valueIn(configured)
                .filter(value -> !value.matches("|void|none"))
                .filter(value -> !isTheImages(value, config, dataRoot, view.host()));
    List<PassedNode> recorded = byRequest || variable.isPresent() ? recorded(id, view) : List.of();
    boolean ignored =
        variable.isPresent()
            && PassedNode.gpus(recorded, view.inventory()).isEmpty()
            && specs(id).anyMatch(spec -> Runtimes.ignoredVariableAt(view.host(), spec));
    return new DockerRequest(
        hostConfig, configured, variable.filter(value -> !ignored), recorded, view, cdi);
  }

  private static Stream<Path> specs(String id) {
    return BUNDLES.stream().map(dir -> Path.of(dir, id, "config.json"));
  }

  private static Optional<String> valueIn(List<String> environment) {
    return environment.stream()
        .filter(entry -> entry.startsWith(ContainerSpec.VISIBLE + "="))
        .map(ContainerSpec::plain)
        .reduce((first, last) -> last);
  }

  /** An image that can't be read, as in containerd's store, is taken to say "all", like CUDA's. */
  private static boolean isTheImages(String value, JsonNode config, Path dataRoot, Host host) {
    String image = config.path("Image").asText();
    String driver = config.path("Driver").asText();
    if (!image.matches("sha256:\\p{XDigit}{64}") || !driver.matches("[\\w-]+")) {
      return value.equals("all");
    }
    Path file = dataRoot.resolve("image/" + driver + "/imagedb/content/" + image.replace(':', '/'));
    return json(host, file, Excerpt.ofJson((whole, aliases) -> usedOfImage(whole)))
        .map(found -> valueIn(Json.texts(found.at("/config/Env"))).orElse(""))
        .orElse("all")
        .equals(value);
  }

  private static JsonNode usedOfImage(JsonNode image) {
    ObjectNode kept = Json.only(image);
    kept.putObject("config")
        .set("Env", ContainerSpec.usedVariables(image.at("/config/Env"), List.of()));
    return kept;
  }

  private static List<PassedNode> recorded(String id, NodeView view) {
    Excerpt used =
        Excerpt.ofJson((whole, aliases) -> ContainerSpec.usedOfSpec(whole, List.of(), Mps.NONE));
    return specs(id)
        .flatMap(file -> json(view.host(), file, used).stream())
        .findFirst()
        .map(spec -> ContainerSpec.ofSpec(spec).nodes())
        .orElse(List.of());
  }

  private static Optional<JsonNode> json(Host host, Path file, Excerpt used) {
    try {
      return Optional.of(Json.read(host, file, used));
    } catch (IOException | UncheckedIOException e) {
      return Optional.empty();
    }
  }

  /** Without the image's variable, where a request of its own has replaced that. */
  List<String> environment() {
    boolean replaced = !hostConfig.path("DeviceRequests").isEmpty();
    return configured.stream()
        .filter(
            entry -> !replaced || !entry.matches("(" + ContainerSpec.VISIBLE + "|CUDA_VERSION)=.*"))
        .toList();
  }

  /** What its runtime knows of. */
  List<PassedNode> passed() {
    List<PassedNode> requested =
        wasPassedGpus() ? recorded : cdi.nodesOfAll(names().stream().filter(Cdi::isName).toList());
    return Lists.concat(byPath(), requested);
  }

  Requested gpus(JobId job) {
    Inventory inventory = view.inventory();
    if (wasPassedGpus()) {
      return Requested.ofNodes(passed(), inventory);
    }
    return Stream.concat(
            hostConfig
                .path("DeviceRequests")
                .valueStream()
                .map(request -> Requested.ofCount(request.path("Count").asInt(), inventory)),
            names().stream().map(name -> Requested.ofName(name, job, view, cdi)))
        .reduce(Requested.ofNodes(byPath(), inventory), Requested::and);
  }

  /** Not so if a hook added them: the spec then has only those of --device. */
  private boolean wasPassedGpus() {
    List<PassedNode> own = byPath();
    boolean onlyCdi =
        hostConfig
                .path("DeviceRequests")
                .valueStream()
                .allMatch(request -> request.path("Count").asInt() == 0)
            && names().stream().allMatch(Cdi::isName);
    return (onlyCdi || (own.isEmpty() && names().stream().noneMatch(Cdi::isName)))
        && !PassedNode.gpus(recorded, view.inventory()).isEmpty();
  }

  private List<String> names() {
    return Stream.concat(
            hostConfig
                .path("DeviceRequests")
                .valueStream()
                .flatMap(request -> Json.texts(request.path("DeviceIDs")).stream()),
            variable.stream().flatMap(value -> Words.split(value, ',').stream()))
        .toList();
  }

  /** --device takes a node under any name, or a directory of them. */
  private List<PassedNode> byPath() {
    List<String> paths =
        hostConfig
            .path("Devices")
            .valueStream()
            .map(device -> device.path("PathOnHost").asText())
            .filter(path -> path.startsWith("/"))
            .toList();
    return view.inventory().nodes().stream()
        .filter(node -> paths.stream().anyMatch(path -> means(path, node)))
        .map(node -> PassedNode.at(node.path()))
        .toList();
  }

  private boolean means(String path, DeviceNode node) {
    return Path.of(node.path()).startsWith(path)
        || view.host()
            .stat(Path.of(path))
            .filter(Stat::isCharacterDevice)
            .filter(stat -> stat.major() == node.major() && stat.minor() == node.minor())
            .isPresent();
  }
}
