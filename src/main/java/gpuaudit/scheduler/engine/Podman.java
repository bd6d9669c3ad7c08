package gpuaudit.scheduler.engine;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.MissingNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import gpuaudit.host.Aliases;
import gpuaudit.host.Excerpt;
import gpuaudit.host.Host;
import gpuaudit.host.Json;
import gpuaudit.model.evidence.Basis;
import gpuaudit.model.snapshot.Proc;
import gpuaudit.model.snapshot.SchedulerNames;
import gpuaudit.scheduler.NodeView;
import gpuaudit.scheduler.cdi.Cdi;
import gpuaudit.scheduler.container.Container;
import gpuaudit.scheduler.container.ContainerSpec;
import gpuaudit.scheduler.container.Mps;
import gpuaudit.scheduler.container.Platform;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Reads root's container storage. Podman has no daemon, so it is present only while it runs one.
 */
public final class Podman extends Engine {
  private static final Pattern GRAPH_ROOT =
      Pattern.compile("(?m)^\\s*graphroot\\s*=\\s*\"(/[^\"]*)\"");

  private static final Pattern IMAGE = Pattern.compile("\"image-name\":\"([^\"]*)\"");
  private static final SchedulerNames NAMES =
      SchedulerNames.of("podman", "Podman", SchedulerNames.Role.DAEMONLESS_ENGINE);

  private static final Excerpt INDEX =
      Excerpt.ofJson(
          (index, aliases) -> Json.array(index.valueStream().map(it -> used(it, aliases))));

  public Podman() {
    super(NAMES, Platform.PODMAN, "/run/podman/podman.sock");
  }

  @Override
  Optional<Setup> setup(Container container, NodeView view, Cdi cdi, Mps mps) throws IOException {
    String id = container.id();
    Host host = view.host();
    Path conf = Path.of("/etc/containers/storage.conf");
    Matcher setting = GRAPH_ROOT.matcher(host.value(conf, Excerpt.matching(GRAPH_ROOT)).orElse(""));
    String root = setting.find() ? setting.group(1) : "/var/lib/containers/storage";
    Excerpt used =
        Excerpt.ofJson((whole, aliases) -> ContainerSpec.usedOfSpec(whole, view.schedulers(), mps));
    for (Path store : host.list(Path.of(root))) {
      Path source = store.resolve(id).resolve("userdata/config.json");
      if (String.valueOf(store.getFileName()).endsWith("-containers") && host.exists(source)) {
        ContainerSpec started = ContainerSpec.ofSpec(Json.read(host, source, used));
        JsonNode entry = entryOf(host, id, store);
        return Optional.of(
            new Setup(
                entry.at("/names/0").asText(id.substring(0, 12)),
                source,
                Requested.ofNodes(started.nodes(), view.inventory()),
                started,
                started.startedBy(view.schedulers()),
                isExporter(imageOf(entry)) ? Basis.EXPORTER : site(container, view)));
      }
    }
    return Optional.empty();
  }

  /**
   * Podman keeps a restart policy in a database of its own. But conmon, the container's parent,
   * stays in the unit that started it.
   */
  private static @Nullable Basis site(Container container, NodeView view) {
    Proc first = container.processes().get(0);
    return Stream.concat(Stream.of(first), view.processes().find(first.parent()).stream())
            .anyMatch(process -> Container.isInAService(process, view))
        ? Basis.UNIT_CONTAINER
        : null;
  }

  private static JsonNode entryOf(Host host, String id, Path store) throws IOException {
    for (Path index :
        List.of(store.resolve("containers.json"), store.resolve("volatile-containers.json"))) {
      for (JsonNode entry :
          host.exists(index) ? Json.read(host, index, INDEX) : List.<JsonNode>of()) {
        if (entry.path("id").asText().equals(id)) {
          return entry;
        }
      }
    }
    return MissingNode.getInstance();
  }

  private static JsonNode used(JsonNode entry, Aliases aliases) {
    ObjectNode kept = Json.only(entry, "id");
    kept.put("metadata", "\"image-name\":\"" + usedOfImage(imageOf(entry)) + "\"");
    ArrayNode names = kept.putArray("names");
    Json.texts(entry.path("names")).forEach(name -> names.add(alias(name, aliases)));
    return kept;
  }

  /** The metadata is a string of JSON. */
  private static String imageOf(JsonNode entry) {
    Matcher name = IMAGE.matcher(entry.path("metadata").asText());
    return name.find() ? name.group(1) : "";
  }
}
