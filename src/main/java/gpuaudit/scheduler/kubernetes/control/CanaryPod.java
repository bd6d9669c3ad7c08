package gpuaudit.scheduler.kubernetes.control;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import gpuaudit.model.evidence.DeviceNode;
import gpuaudit.model.evidence.Inventory;
import gpuaudit.scheduler.canary.Canary;
import gpuaudit.scheduler.container.ContainerSpec;
import java.util.List;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Writes the objects of one acceptance test under Kubernetes. */
record CanaryPod(String test, String node, String image, Inventory inventory) {
  static final String CONTAINER = "canary";
  static final String LAST_LINE = "job done";
  static final String LABEL = "gpu-audit/test";

  /**
   * A Job that starts no pod, and that the cluster deletes when its time is up. All else belongs to
   * it, and so is removed even if we are killed.
   */
  ObjectNode owner(long seconds) {
    ObjectNode job = object("batch/v1", "Job", test);
    ObjectNode pod =
        job.putObject("spec")
            .put("parallelism", 0)
            .put("activeDeadlineSeconds", seconds)
            .put("ttlSecondsAfterFinished", 0)
            .withObject("/template/spec")
            .put("restartPolicy", "Never");
    restrict(pod.putArray("containers").addObject().put("name", CONTAINER).put("image", image));
    return job;
  }

  ObjectNode claimTemplate(Offer offer) {
    ObjectNode template =
        object("resource.k8s.io/v1", "ResourceClaimTemplate", templateName(offer));
    template
        .withArray("/spec/spec/devices/requests")
        .addObject()
        .put("name", "gpu")
        .putObject("exactly")
        .put("deviceClassName", offer.name());
    return template;
  }

  /** It asks for one GPU of {@code offer}, or for none. */
  ObjectNode pod(
      String name,
      @Nullable Offer offer,
      Canary.Trick trick,
      @Nullable String runtimeClass,
      long seconds) {
    ObjectNode pod = object("v1", "Pod", name);
    ObjectNode spec =
        pod.putObject("spec")
            .put("restartPolicy", "Never")
            .put("activeDeadlineSeconds", seconds)
            .put("terminationGracePeriodSeconds", 1)
            .put("automountServiceAccountToken", false)
            .put("runtimeClassName", runtimeClass);
    // A new node is often cordoned until it has been accepted.
    spec.putArray("tolerations").addObject().put("operator", "Exists");
    // Not nodeName, since it is the scheduler that allocates claims.
    spec.withArray(
            "/affinity/nodeAffinity/requiredDuringSchedulingIgnoredDuringExecution/nodeSelectorTerms")
        .addObject()
        .putArray("matchFields")
        .addObject()
        .put("key", "metadata.name")
        .put("operator", "In")
        .putArray("values")
        .add(node);
    ObjectNode container =
        spec.putArray("containers").addObject().put("name", CONTAINER).put("image", image);
    container.put("imagePullPolicy", "IfNotPresent");
    container.putArray("command").add("/bin/sh").add("-c").add(script(seconds));
    if (offer != null && offer.byClaim()) {
      spec.putArray("resourceClaims")
          .addObject()
          .put("name", "gpu")
          .put("resourceClaimTemplateName", templateName(offer));
      container.withArray("/resources/claims").addObject().put("name", "gpu");
    } else if (offer != null) {
      container.withObject("/resources/limits").put(offer.name(), 1);
    }
    if (trick == Canary.Trick.VISIBLE_DEVICES) {
      container
          .putArray("env")
          .addObject()
          .put("name", "NVIDIA_VISIBLE_DEVICES")
          .put("value", "all");
    } else if (trick == Canary.Trick.HOST_PATH) {
      mountNodes(spec);
    } else if (trick == Canary.Trick.MOUNT_REQUEST) {
      mount(spec, "request", "/dev/null", ContainerSpec.BY_MOUNT + "0");
    }
    return pod;
  }

  /** Makes a container fit the restricted Pod Security Standard. */
  static void restrict(ObjectNode container) {
    ObjectNode context =
        container
            .putObject("securityContext")
            .put("runAsNonRoot", true)
            .put("runAsUser", 65534)
            .put("allowPrivilegeEscalation", false);
    context.withArray("/capabilities/drop").add("ALL");
    context.putObject("seccompProfile").put("type", "RuntimeDefault");
  }

  private void mountNodes(ObjectNode spec) {
    for (String path : nodes()) {
      if (inventory.node(path).filter(DeviceNode::missing).isEmpty()) {
        String volume = "node-" + spec.path("volumes").size();
        mount(spec, volume, path, inPod(path)).put("type", "CharDevice");
      }
    }
  }

  /** Mounts a path of the host's in the container, and returns the volume's hostPath. */
  private static ObjectNode mount(ObjectNode spec, String name, String source, String target) {
    ObjectNode volume = spec.withArray("/volumes").addObject().put("name", name);
    spec.withArray("/containers/0/volumeMounts")
        .addObject()
        .put("name", name)
        .put("mountPath", target);
    return volume.putObject("hostPath").put("path", source);
  }

  /** It answers under the host's names for the nodes. */
  private String script(long seconds) {
    String tries =
        nodes().stream()
            .map(path -> "try " + path + " " + inPod(path))
            .collect(Collectors.joining("\n"));
    return """
    export LC_ALL=C
    try() { printf 'job %%s ' "$1"; true 2>&1 <"$2" && echo opened; }
    %s
    echo job done
    exec sleep %s
    """
        .formatted(tries, seconds);
  }

  private List<String> nodes() {
    return inventory.gpus().stream().flatMap(gpu -> gpu.nodes().stream()).distinct().toList();
  }

  /** A driver that runs in a container has its nodes in a /dev of its own. */
  private static String inPod(String path) {
    return path.substring(Math.max(0, path.lastIndexOf("/dev/")));
  }

  private String templateName(Offer offer) {
    return test + "-" + offer.name();
  }

  private ObjectNode object(String version, String kind, String name) {
    ObjectNode object =
        JsonNodeFactory.instance.objectNode().put("apiVersion", version).put("kind", kind);
    object.putObject("metadata").put("name", name).putObject("labels").put(LABEL, test);
    return object;
  }
}
