package gpuaudit.scheduler.container;

/** What runs the containers, and its own words for fixes. */
public enum Platform {
  KUBERNETES(
      "kubernetes",
      "Set securityContext.privileged to false, and request its GPUs in resources.",
      "To refuse pods that help themselves, label tenants' namespaces"
          + " pod-security.kubernetes.io/enforce=baseline.",
      "Then delete the pod, which keeps what it was started with.",
      "Set the device plugin's Helm value migStrategy, or the GPU Operator's mig.strategy, to"
          + " single or mixed. Then delete the pod.",
      "Check that only one device plugin or DRA driver offers each GPU, then delete one of the"
          + " pods. If sharing is meant, set sharing.timeSlicing in the plugin's config, or have"
          + " the pods use one ResourceClaim.",
      "Have the device plugin pass the nodes: with the GPU Operator set the Helm value"
          + " cdi.enabled=true, and with the plugin's own chart compatWithCPUManager=true. Then"
          + " delete the pod."),
  DOCKER(
      "docker",
      "Run it unprivileged, and request only the devices that it needs.",
      "",
      "Start the container again with `-e NVIDIA_VISIBLE_DEVICES=void`, or request its GPUs with"
          + " --gpus.",
      "Request an instance, as with `--gpus device=0:0`. `nvidia-smi -L` lists them.",
      "Give each container its own GPU, with `--gpus device=N`: `--gpus 1` always means the first."
          + " If sharing is meant, waive this.",
      "Start the container again with `--device nvidia.com/gpu=N` in place of --gpus, after"
          + " `nvidia-ctk cdi generate --output=/etc/cdi/nvidia.yaml`."),
  PODMAN(
      "podman",
      "Run it unprivileged, and request only the devices that it needs.",
      "",
      "Start the container again with `-e NVIDIA_VISIBLE_DEVICES=void`.",
      "Request an instance, as with `--device nvidia.com/gpu=0:0`. `nvidia-ctk cdi list` lists"
          + " them.",
      "Give each container its own GPU, with `--device nvidia.com/gpu=N`. If sharing is meant,"
          + " waive this.",
      "Start the container again with `--device nvidia.com/gpu=N`, after `nvidia-ctk cdi generate"
          + " --output=/etc/cdi/nvidia.yaml`.");

  final String id;
  final String unprivileged;

  /** How to have such containers refused, if the platform can. */
  final String podSecurity;

  final String withoutVariable;
  final String requestInstances;
  final String ownGpu;

  /** How to have the runtime itself know of the GPUs, which a hook adds behind its back. */
  final String passNodes;

  Platform(
      String id,
      String unprivileged,
      String podSecurity,
      String withoutVariable,
      String requestInstances,
      String ownGpu,
      String passNodes) {
    this.podSecurity = podSecurity;
    this.withoutVariable = withoutVariable;
    this.requestInstances = requestInstances;
    this.id = id;
    this.unprivileged = unprivileged;
    this.ownGpu = ownGpu;
    this.passNodes = passNodes;
  }
}
