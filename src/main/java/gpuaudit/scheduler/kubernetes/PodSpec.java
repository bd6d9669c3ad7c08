package gpuaudit.scheduler.kubernetes;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import gpuaudit.host.Aliases;
import gpuaudit.host.Excerpt;
import gpuaudit.host.Json;
import gpuaudit.model.evidence.JobId;
import gpuaudit.model.snapshot.SchedulerNames;
import gpuaudit.model.snapshot.WellKnown;
import gpuaudit.scheduler.NodeView;
import gpuaudit.scheduler.container.ContainerSpec;
import gpuaudit.scheduler.container.Mps;
import gpuaudit.text.Words;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.function.BinaryOperator;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/**
 * A pod's container, as its runtime's config.json has it.
 *
 * @param command the name of a sandbox's own program
 * @param grace how long it may take to end, if the runtime passes that on
 * @param kubeletRoot the kubelet's directory, from which it has files mounted; or empty
 */
record PodSpec(
    String podUid,
    String namespace,
    String pod,
    String container,
    boolean sandbox,
    String command,
    Optional<Duration> grace,
    String kubeletRoot,
    ContainerSpec started) {
  /** Stands for the container's name where a whole pod runs in its sandbox. */
  private static final String WHOLE_POD = "POD";

  /** Where the kubelet meets its plugins, and tells monitors who has which device. */
  private static final List<String> PLUGIN_SOCKETS =
      List.of("device-plugins", "pod-resources", "plugins_registry");

  private static final String GRACE = "io.kubernetes.pod.terminationGracePeriod";

  static PodSpec read(NodeView view, Path file, Mps mps) throws IOException {
    Excerpt used = Excerpt.ofJson((whole, aliases) -> used(whole, aliases, view.schedulers(), mps));
    PodSpec spec = of(Json.read(view.host(), file, used));
    if (spec.podUid.isEmpty()) {
      throw new IOException(file + ": it names no pod");
    }
    return spec;
  }

  /** The annotations are containerd's, or else CRI-O's. */
  private static PodSpec of(JsonNode spec) {
    JsonNode annotations = spec.path("annotations");
    BinaryOperator<String> either =
        (cri, crio) ->
            annotations
                .path("io.kubernetes." + cri)
                .asText(annotations.path("io.kubernetes." + crio).asText(""));
    String uid = either.apply("cri.sandbox-uid", "pod.uid");
    boolean sandbox = either.apply("cri.container-type", "cri-o.ContainerType").equals("sandbox");
    ContainerSpec started = ContainerSpec.ofSpec(spec);
    String inRoot = "/pods/" + uid + "/";
    return new PodSpec(
        uid,
        either.apply("cri.sandbox-namespace", "pod.namespace"),
        either.apply("cri.sandbox-name", "pod.name"),
        either.apply("cri.container-name", "container.name"),
        sandbox,
        sandbox ? spec.at("/process/args/0").asText().replaceFirst(".*/", "") : "",
        Optional.of(annotations.path(GRACE).asText())
            .filter(Words::isNumber)
            .map(seconds -> Duration.ofSeconds(Long.parseLong(seconds))),
        started.mounts().stream()
            .filter(source -> source.endsWith(inRoot + "etc-hosts"))
            .map(source -> source.substring(0, source.indexOf(inRoot)))
            .findFirst()
            .orElse(""),
        started);
  }

  private static JsonNode used(
      JsonNode whole, Aliases aliases, List<SchedulerNames> schedulers, Mps mps) {
    PodSpec spec = of(whole);
    UnaryOperator<String> alias = name -> aliases.of(Aliases.Kind.CONTAINER, name);
    ObjectNode kept = ContainerSpec.usedOfSpec(whole, schedulers, mps);
    if (!spec.kubeletRoot.isEmpty()) {
      kept.withArray("mounts")
          .addObject()
          .put("source", spec.kubeletRoot + "/pods/" + spec.podUid + "/etc-hosts");
    }
    spec.pluginSockets().forEach(dir -> kept.withArray("mounts").addObject().put("source", dir));
    kept.withObject("/process").putArray("args").add(spec.command);
    ObjectNode annotations =
        kept.putObject("annotations")
            .put("io.kubernetes.cri.sandbox-uid", spec.podUid)
            .put(
                "io.kubernetes.cri.sandbox-namespace",
                spec.isInSystemNamespace() || spec.isReservation()
                    ? spec.namespace
                    : alias.apply(spec.namespace))
            .put("io.kubernetes.cri.sandbox-name", alias.apply(spec.pod))
            .put(
                "io.kubernetes.cri.container-name", spec.sandbox ? "" : alias.apply(spec.container))
            .put("io.kubernetes.cri.container-type", spec.sandbox ? "sandbox" : "container");
    spec.grace.ifPresent(time -> annotations.put(GRACE, String.valueOf(time.toSeconds())));
    return kept;
  }

  /** NAMESPACE/POD/CONTAINER. */
  String name() {
    return namespace + "/" + pod + "/" + (sandbox ? WHOLE_POD : container);
  }

  JobId job() {
    return Kubernetes.NAMES.job(name());
  }

  /** What kubectl's users call it. */
  List<String> aliases() {
    return List.of(namespace + "/" + pod, pod);
  }

  /** Whether it keeps a card for the pods that have fractions of it. */
  boolean isReservation() {
    return WellKnown.RESERVATION_NAMESPACES.has(namespace);
  }

  boolean isInSystemNamespace() {
    return WellKnown.SYSTEM_NAMESPACES.has(namespace);
  }

  /**
   * Those that it has mounted from the host, which Pod Security keeps a tenant from. The whole path
   * must fit, since a tenant can give a volume of its own any name.
   */
  List<String> pluginSockets() {
    return Stream.of(Kubelet.USUAL_ROOT.toString(), kubeletRoot)
        .filter(root -> !root.isEmpty())
        .distinct()
        .flatMap(root -> PLUGIN_SOCKETS.stream().map(name -> root + "/" + name))
        .filter(
            dir ->
                started.mounts().stream().anyMatch(source -> (source + "/").startsWith(dir + "/")))
        .toList();
  }
}
