package gpuaudit.scheduler.kubernetes;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import gpuaudit.host.Aliases;
import gpuaudit.host.Excerpt;
import gpuaudit.host.Host;
import gpuaudit.host.Json;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.JobId;
import gpuaudit.model.evidence.Problem;
import gpuaudit.scheduler.GpuNames;
import gpuaudit.scheduler.NodeView;
import gpuaudit.scheduler.cdi.Cdi;
import gpuaudit.text.Lists;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What device plugins have given to containers. A pod that is not in it got nothing from them.
 *
 * @param resources those that plugins have registered, whether or not a pod has any
 */
record Checkpoint(Path file, List<JsonNode> entries, List<String> resources, boolean missing) {
  private static final String NAME = "device-plugins/kubelet_internal_checkpoint";
  private static final Pattern GPU_RESOURCE =
      Pattern.compile(
          "(?i).*(gpu|mig|gaudi|ascend).*|nvidia\\.com/(?!.*(nic|rdma|roce|hostdev|sriov|imex)).*");

  /** The id of a part of a GPU, as NVIDIA's, GKE's and Intel's plugins write it. */
  private static final Pattern REPLICA = Pattern.compile("(.+)(?:::|/vgpu)\\d+|(card\\d+)-\\d+");

  /** The same for HAMi and its kin. Their scheduler picks the card, so the id is a mere token. */
  private static final Pattern TOKEN =
      Pattern.compile("(GPU-\\p{XDigit}{8}(?:-\\p{XDigit}{4}){3}-\\p{XDigit}{12})-(?:_-)?\\d+");

  private static final Pattern GKE_NAME = Pattern.compile("(nvidia\\d+)(?:/gi(\\d{1,4}))?");

  /**
   * Plugins and the kubelet have the directory built in, so --root-dir does not move it. The
   * checksum is left alone: it covers Go's way of printing the data.
   */
  static Checkpoint read(Host host, Path root) throws IOException {
    Path usual = Kubelet.USUAL_ROOT.resolve(NAME);
    Path file = host.exists(usual) || !host.exists(root.resolve(NAME)) ? usual : root.resolve(NAME);
    if (!host.exists(file)) {
      if (!host.exists(root.resolve("pods"))) {
        throw new IOException(root + " is not the kubelet's directory");
      }
      return new Checkpoint(file, List.of(), List.of(), true);
    }
    JsonNode data = Json.read(host, file, Excerpt.ofJson(Checkpoint::used)).path("Data");
    if (!data.has("PodDeviceEntries")) {
      throw new IOException(file + ": it has no Data.PodDeviceEntries");
    }
    return new Checkpoint(
        file, data.path("PodDeviceEntries").valueStream().toList(), resources(data), false);
  }

  private static List<String> resources(JsonNode data) {
    return data.path("RegisteredDevices")
        .propertyStream()
        .map(Map.Entry::getKey)
        .filter(GPU_RESOURCE.asMatchPredicate())
        .toList();
  }

  /** With no container named, those of the whole pod. */
  List<Booking> bookings(
      String pod, @Nullable String container, JobId job, Cdi cdi, NodeView view) {
    List<JsonNode> own =
        entries.stream()
            .filter(entry -> entry.path("PodUID").asText().equals(pod))
            .filter(it -> container == null || it.path("ContainerName").asText().equals(container))
            .toList();
    // Tokens for memory or cores come beside the resource whose answer names the card.
    boolean cardIsNamed = own.stream().anyMatch(entry -> !answer(entry).names().isEmpty());
    return own.stream()
        .filter(entry -> !(cardIsNamed && areTokens(ids(entry)) && answer(entry).names().isEmpty()))
        .flatMap(entry -> booking(entry, job, cdi, view).stream())
        .toList();
  }

  private Optional<Booking> booking(JsonNode entry, JobId job, Cdi cdi, NodeView view) {
    List<String> ids = ids(entry);
    List<String> names = ids.stream().map(Checkpoint::wholeOf).distinct().toList();
    Function<String, List<Gpu>> named = name -> named(name, job, view);
    boolean gpuResource = GPU_RESOURCE.matcher(entry.path("ResourceName").asText()).matches();
    List<List<Gpu>> booked = gpuResource ? names.stream().map(named).toList() : List.of();
    boolean idsDecide = gpuResource && !areTokens(ids) && !booked.contains(List.<Gpu>of());
    PluginAnswer answer = answer(entry);
    List<List<Gpu>> answered = idsDecide ? List.of() : answer.gpus(named, cdi, view.inventory());
    List<List<Gpu>> units = answered.isEmpty() ? booked : answered;
    if (units.isEmpty()) {
      return Optional.empty();
    }
    List<String> allNames = Lists.concat(names, answer.names());
    Problem doubt = GpuNames.doubt(units, allNames, job, view);
    Booking.Kind kind = isPart(entry, answer) ? Booking.Kind.PART : Booking.Kind.WHOLE;
    return Optional.of(new Booking(file, entry.path("PodUID").asText(), units, kind, doubt));
  }

  /** Pods share a Neuron device by its cores. */
  private static boolean isPart(JsonNode entry, PluginAnswer answer) {
    return entry.path("ResourceName").asText().endsWith("/neuroncore")
        || (!answer.wholeCard() && ids(entry).stream().anyMatch(id -> !wholeOf(id).equals(id)));
  }

  /** A list up to Kubernetes 1.19, and since then a list for each NUMA node. */
  private static List<String> ids(JsonNode entry) {
    return entry
        .path("DeviceIDs")
        .valueStream()
        .flatMap(value -> value.isArray() ? Json.texts(value).stream() : Stream.of(value.asText()))
        .toList();
  }

  private static boolean areTokens(List<String> ids) {
    return !ids.isEmpty() && TOKEN.matcher(ids.get(0)).matches();
  }

  /** The id without the number of its part. */
  private static String wholeOf(String id) {
    Matcher replica = REPLICA.matcher(id);
    if (replica.matches()) {
      return Objects.requireNonNullElseGet(replica.group(1), () -> replica.group(2));
    }
    Matcher token = TOKEN.matcher(id);
    return token.matches() ? token.group(1) : id;
  }

  private static List<Gpu> named(String name, JobId job, NodeView view) {
    Matcher gke = GKE_NAME.matcher(name);
    if (!gke.matches()) {
      return GpuNames.named(name, job, view);
    }
    return view.inventory().named("/dev/" + gke.group(1)).stream()
        .filter(gpu -> gke.group(2) == null || Integer.valueOf(gke.group(2)).equals(gpu.part()))
        .toList();
  }

  private static PluginAnswer answer(JsonNode entry) {
    return PluginAnswer.parse(entry.path("AllocResp").asText(""));
  }

  private static JsonNode used(JsonNode checkpoint, Aliases aliases) {
    ObjectNode kept = Json.only(checkpoint);
    ObjectNode data = kept.putObject("Data");
    resources(checkpoint.path("Data"))
        .forEach(name -> data.withObject("/RegisteredDevices").putArray(name));
    if (checkpoint.path("Data").has("PodDeviceEntries")) {
      ArrayNode entries = data.putArray("PodDeviceEntries");
      for (JsonNode entry : checkpoint.at("/Data/PodDeviceEntries")) {
        ObjectNode own =
            Json.only(entry, "PodUID", "ContainerName", "ResourceName", "DeviceIDs")
                .put("AllocResp", answer(entry).encoded());
        entries.add(
            Json.rename(own, "ContainerName", name -> aliases.of(Aliases.Kind.CONTAINER, name)));
      }
    }
    return kept;
  }
}
