image:
  # Where you have pushed what build/image.sh built. The default is its name when loaded on a node.
  repository: localhost/gpu-audit
  # By default, the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# The contents of config.yaml, such as {exempt: {pods: [storage/*]}}.
config: {}

# Each node is audited when a pod starts, and this often.
interval: 5m
# More arguments for `gpu-audit watch`.
extraArgs: []
# Serves /metrics on the pod's own address.
port: 9835

history:
  # The directory on each node that keeps its history. With "" the history ends with the pod.
  hostPath: /var/lib/gpu-audit

# These two need the Prometheus Operator. `labels` are those by which your Prometheus selects them.
podMonitor:
  enabled: false
  interval: 30s
  labels: {}
alerts:
  enabled: false
  labels: {}

# The pod runs on each node that has any of these labels. With [] it runs on every node.
gpuNodeLabels:
  - nvidia.com/gpu.present
  - feature.node.kubernetes.io/pci-10de.present
  - feature.node.kubernetes.io/pci-0302_10de.present
  - feature.node.kubernetes.io/amd-gpu
  - intel.feature.node.kubernetes.io/gpu
  - cloud.google.com/gke-accelerator
  - k8s.amazonaws.com/accelerator
  - karpenter.k8s.aws/instance-gpu-count
  - kubernetes.azure.com/accelerator
# Either of these takes the place of gpuNodeLabels.
nodeSelector: {}
affinity: {}
# GPU nodes are often tainted, and one that is being drained still has pods to audit.
tolerations:
  - operator: Exists
priorityClassName: ""
podLabels: {}
podAnnotations: {}

# The limit leaves room for a `kubectl exec` of gpu-audit beside the one that watches.
resources:
  requests: {cpu: 20m, memory: 128Mi}
  limits: {memory: 768Mi}

# Runs a privileged container in place of one with a list of capabilities.
privileged: false
