package gpuaudit.collect.scheduler.container;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import gpuaudit.collect.scheduler.NodeView;
import gpuaudit.host.Aliases;
import gpuaudit.host.Excerpt;
import gpuaudit.host.Json;
import gpuaudit.snapshot.SchedulerNames;
import gpuaudit.snapshot.WellKnown;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.function.BinaryOperator;
import java.util.function.UnaryOperator;

/** A pod's container, as its runtime's config.json has it. */
record PodSpec(
    String podUid, String namespace, String pod, String container, boolean sandbox, Grants grants) {
  /** Stands for the container's name where a whole pod runs in its sandbox. */
  private static final String WHOLE_POD = "POD";

  static PodSpec read(NodeView view, Path file) throws IOException {
    PodSpec spec =
        of(
            Json.read(
                view.host(),
                file,
                Excerpt.ofJson((whole, aliases) -> used(whole, aliases, view.schedulers()))));
    if (spec.podUid.isEmpty()) {
      throw new IOException(file + ": it names no pod");
    }
    return spec;
  }

  /** The annotations are containerd's, or else CRI-O's. */
  private static PodSpec of(JsonNode spec) {
    BinaryOperator<String> either =
        (cri, crio) ->
            spec.path("annotations")
                .path("io.kubernetes." + cri)
                .asText(spec.path("annotations").path("io.kubernetes." + crio).asText(""));
    return new PodSpec(
        either.apply("cri.sandbox-uid", "pod.uid"),
        either.apply("cri.sandbox-namespace", "pod.namespace"),
        either.apply("cri.sandbox-name", "pod.name"),
        either.apply("cri.container-name", "container.name"),
        either.apply("cri.container-type", "cri-o.ContainerType").equals("sandbox"),
        Grants.ofSpec(spec));
  }

  private static JsonNode used(JsonNode whole, Aliases aliases, List<SchedulerNames> schedulers) {
    PodSpec spec = of(whole);
    UnaryOperator<String> alias = name -> aliases.of(Aliases.Kind.CONTAINER, name);
    ObjectNode kept = Grants.usedOfSpec(whole, schedulers);
    kept.putObject("annotations")
        .put("io.kubernetes.cri.sandbox-uid", spec.podUid)
        .put(
            "io.kubernetes.cri.sandbox-namespace",
            WellKnown.SYSTEM_NAMESPACES.has(spec.namespace)
                ? spec.namespace
                : alias.apply(spec.namespace))
        .put("io.kubernetes.cri.sandbox-name", alias.apply(spec.pod))
        .put("io.kubernetes.cri.container-name", spec.sandbox ? "" : alias.apply(spec.container))
        .put("io.kubernetes.cri.container-type", spec.sandbox ? "sandbox" : "container");
    return kept;
  }

  /** NAMESPACE/POD/CONTAINER. */
  String name() {
    return namespace + "/" + pod + "/" + (sandbox ? WHOLE_POD : container);
  }

  /** Whether it asks for every GPU, whatever the kubelet gives it. */
  boolean takesEverything() {
    return grants.privileged() || grants.visibleDevices().isPresent();
  }

  /**
   * Drivers, device plugins and kube-proxy need every device. A sandbox does not show why it does.
   */
  boolean isTheClustersOwn() {
    return WellKnown.SYSTEM_NAMESPACES.has(namespace) && (sandbox || takesEverything());
  }
}
