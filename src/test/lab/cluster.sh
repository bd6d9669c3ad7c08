#!/bin/bash
# Shell functions that make a lab node a Kubernetes cluster: a real control plane, kubelet and
# containerd, with a device plugin and a DRA plugin. Tests source this after node.sh.
PATH=/var/cache/gpu-audit-lab/cluster/bin:$PATH
export KUBECONFIG=/lab/kubeconfig HOME=/root
# The kubelet refuses a loopback address as the node's. This one exists only in the lab's namespace.
NODE_IP=10.99.0.1
LAB_IMAGE=lab.invalid/lab:1
# shellcheck disable=SC2034 # tests use it
CHART=/opt/gpu-audit/packaging/helm/gpu-audit

daemon() { "$@" </dev/null >"/tmp/${1##*/}.log" 2>&1 & }

# Like await, for what is costly to ask and slow to come. On failure it shows the pods and a log.
eventually() {
  local end=$((SECONDS + 180)) said=/tmp/eventually.$BASHPID
  until "$@" >$said 2>&1; do
    if [ $SECONDS -ge $end ]; then
      { echo "timed out waiting for: $*" && cat $said && kubectl get pods -A && kubectl -n team get events | tail && tail /tmp/kubelet.log; } >&2
      return 1
    fi
    sleep 0.5
  done
}

control_plane() {
  ip address add $NODE_IP/32 dev lo
  mkdir -p /run/cluster
  echo 'lab,admin,admin,system:masters' >/lab/tokens
  openssl genrsa -out /lab/accounts.key 2048 2>/dev/null
  cat >$KUBECONFIG <<YAML
apiVersion: v1
kind: Config
current-context: lab
clusters: [{name: lab, cluster: {server: "https://$NODE_IP:6443", insecure-skip-tls-verify: true}}]
users: [{name: lab, user: {token: lab}}]
contexts: [{name: lab, context: {cluster: lab, user: lab}}]
YAML
  chmod 600 $KUBECONFIG
  daemon etcd --data-dir /run/cluster/etcd --unsafe-no-fsync
  daemon kube-apiserver --etcd-servers http://127.0.0.1:2379 --cert-dir /run/cluster/certs --token-auth-file /lab/tokens \
    --service-account-{key,signing-key}-file=/lab/accounts.key --service-account-issuer lab --authorization-mode RBAC \
    --{advertise,bind}-address=$NODE_IP --endpoint-reconciler-type none --allow-privileged \
    --service-cluster-ip-range 10.98.0.0/24 --kubelet-preferred-address-types InternalIP
  eventually kubectl get --raw /readyz
  daemon kube-controller-manager --kubeconfig $KUBECONFIG --leader-elect=false --secure-port 0 --root-ca-file /run/cluster/certs/apiserver.crt \
    --controllers daemonset,garbagecollector,namespace,serviceaccount,root-ca-cert-publisher,resource-claim-controller,nodelifecycle,job,ttl-after-finished
  daemon kube-scheduler --kubeconfig $KUBECONFIG --leader-elect=false --secure-port 0
}

# Each pod gets an address, at the end of a veth pair.
pod_network() {
  mkdir -p /opt/cni/bin /etc/cni/net.d
  rm -f /etc/cni/net.d/*
  echo '{"cniVersion":"1.0.0","name":"lab","plugins":[{"type":"lab"}]}' >/etc/cni/net.d/lab.conflist
  cat >/opt/cni/bin/lab <<SCRIPT
#!/bin/bash -e
cat >/dev/null
[ "\$CNI_COMMAND" != VERSION ] || exec echo '{"cniVersion":"1.0.0","supportedVersions":["1.0.0"]}'
[ "\$CNI_COMMAND" = ADD ] || exit 0
address=10.99.\$((1 + \$\$ / 250 % 250)).\$((1 + \$\$ % 250))
ip link add pod\$\$ up type veth peer name eth0 netns "\$CNI_NETNS"
ip route replace \$address dev pod\$\$ src $NODE_IP
printf '%s\n' "address add \$address/16 dev eth0" "link set eth0 up" | nsenter --net="\$CNI_NETNS" ip -batch -
echo '{"cniVersion":"1.0.0","interfaces":[{"name":"eth0"}],"ips":[{"interface":0,"address":"'\$address'/16"}]}'
SCRIPT
  chmod +x /opt/cni/bin/lab
}

# As the GPU Operator has it, NVIDIA's runtime is a class beside the default.
container_runtime() {
  container_runtimes
  toolkit false false
  cat >/lab/containerd.toml <<TOML
version = 3
[plugins."io.containerd.cri.v1.images"]
pinned_images = {sandbox = "lab.invalid/pause:1"}
[plugins."io.containerd.cri.v1.runtime"]
restrict_oom_score_adj = true
disable_apparmor = true
disable_hugetlb_controller = true
cni = {use_internal_loopback = true, bin_dirs = ["/opt/cni/bin"]}
[plugins."io.containerd.cri.v1.runtime".containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"
options = {BinaryName = "/lab/runc"}
[plugins."io.containerd.cri.v1.runtime".containerd.runtimes.nvidia]
runtime_type = "io.containerd.runc.v2"
options = {BinaryName = "/usr/bin/nvidia-container-runtime"}
TOML
  daemon containerd --config /lab/containerd.toml
  rootfs
  # A sandbox's process is known by its name.
  printf '#!/bin/sh\nexec 3<>/dev/ptmx\ntrap exit TERM\nread -r _ <&3\n' >/lab/rootfs/pause
  chmod +x /lab/rootfs/pause
  mkdir -p /lab/image
  tar -C /lab/rootfs -cf /lab/image/layer.tar .
  jq -n --arg layer "sha256:$(sha256sum </lab/image/layer.tar | cut -d' ' -f1)" --arg arch "$(dpkg --print-architecture)" \
    '{architecture: $arch, os: "linux", config: {Cmd: ["/pause"]}, rootfs: {type: "layers", diff_ids: [$layer]}}' >/lab/image/config.json
  echo "[{\"Config\":\"config.json\",\"RepoTags\":[\"$LAB_IMAGE\",\"lab.invalid/pause:1\"],\"Layers\":[\"layer.tar\"]}]" >/lab/image/manifest.json
  eventually ctr version
  tar -C /lab/image -c manifest.json config.json layer.tar | load_image -
}

load_image() { ctr -n k8s.io images import --local "$1" >/dev/null; }

node_agent() {
  kubelet_needs
  cat >/lab/kubelet.yaml <<YAML
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
address: $NODE_IP
cgroupDriver: cgroupfs
healthzPort: 0
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
failSwapOn: false
enforceNodeAllocatable: []
evictionHard: {}
localStorageCapacityIsolation: false
makeIPTablesUtilChains: false
nodeStatusUpdateFrequency: 2s
resolvConf: ""
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
YAML
  daemon kubelet --config /lab/kubelet.yaml --kubeconfig $KUBECONFIG --node-ip $NODE_IP --node-labels nvidia.com/gpu.present=true
  eventually kubectl wait node/gpu01 --for condition=Ready --timeout 20s
}

cluster_start() {
  mount --make-rshared /
  for dir in /var/lib/containerd /var/lib/kubelet; do mkdir -p $dir && mount -t tmpfs -o mode=755 lab $dir; done
  mkdir -p /run/cdi
  pod_network
  container_runtime
  control_plane
  node_agent
  kubectl create namespace team >/dev/null
  echo '{"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "metadata": {"name": "nvidia"}, "handler": "nvidia"}' |
    kubectl create -f - >/dev/null
  eventually kubectl -n team get serviceaccount default
}

# Serves these GPUs as nvidia.com/gpu, in the place of any that it served before. STRATEGY, if set, is
# envvar or volume-mounts.
device_plugin() { # MINOR...
  local ids=("${@/#/GPU-abc0000}")
  if [ -e /lab/device-plugin.pid ]; then
    kill "$(</lab/device-plugin.pid)"
    # A pod that the kubelet admits between the two plugins fails.
    eventually kubectl wait node/gpu01 --for 'jsonpath={.status.allocatable.nvidia\.com/gpu}=0' --timeout 20s
  fi
  daemon /usr/bin/python3 /lab/device-plugin.py "${ids[@]/%/-1111-2222-3333-444455556666}"
  echo $! >/lab/device-plugin.pid
  eventually kubectl wait node/gpu01 --for "jsonpath={.status.allocatable.nvidia\.com/gpu}=$#" --timeout 20s
}

# Serves these GPUs to claims of the class gpu.nvidia.com, such as those of the template one-gpu.
dra_plugin() { # MINOR...
  [ -S /var/lib/kubelet/plugins_registry/gpu.nvidia.com.sock ] || daemon /usr/bin/python3 /lab/dra-plugin.py
  eventually test -S /var/lib/kubelet/plugins_registry/gpu.nvidia.com.sock
  kubectl apply -f - >/dev/null <<YAML
---
{apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: gpu.nvidia.com}, spec: {}}
---
{apiVersion: resource.k8s.io/v1, kind: ResourceSlice, metadata: {name: gpu01}, spec: {driver: gpu.nvidia.com, nodeName: gpu01,
  pool: {name: gpu01, generation: 1, resourceSliceCount: 1}, devices: [$(printf '{name: gpu-%s},' "$@")]}}
---
{apiVersion: resource.k8s.io/v1, kind: ResourceClaimTemplate, metadata: {namespace: team, name: one-gpu},
  spec: {spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu.nvidia.com}}]}}}}
YAML
}

# Prints a pod of the namespace team with one container, "app", which logs what it can open.
manifest() { # NAME none|plugin|class|claim|admin|variable|sys-admin|mount|privileged [SCRIPT]
  local container='' pod='' class='runtimeClassName: nvidia,' variable='env: [{name: NVIDIA_VISIBLE_DEVICES, value: all}]'
  case $2 in
    plugin) container='resources: {limits: {nvidia.com/gpu: 1}}' ;;
    claim) container='resources: {claims: [{name: gpu}]}' pod='resourceClaims: [{name: gpu, resourceClaimTemplateName: one-gpu}],' ;;
    admin) container='resources: {claims: [{name: gpu}]}' pod='resourceClaims: [{name: gpu, resourceClaimTemplateName: admin}],' ;;
    class) container='resources: {limits: {nvidia.com/gpu: 1}}' pod=$class ;;
    variable) container=$variable pod=$class ;;
    sys-admin) container="$variable, securityContext: {capabilities: {add: [SYS_ADMIN]}}" pod=$class ;;
    mount)
      container='volumeMounts: [{name: gpu, mountPath: /var/run/nvidia-container-devices/all}]'
      pod="$class volumes: [{name: gpu, hostPath: {path: /dev/null}}],"
      ;;
    privileged) container='securityContext: {privileged: true}' ;;
  esac
  cat <<YAML
---
{apiVersion: v1, kind: Pod, metadata: {namespace: team, name: $1}, spec: {restartPolicy: Never, terminationGracePeriodSeconds: 2, $pod
  containers: [{name: app, image: "$LAB_IMAGE", command: [/bin/sh, -c, '${3:-try-open /dev/nvidia[0-9]; exec sleep 3600}'], $container}]}}
YAML
}

# Starts pods, and leaves what each could open in /tmp/truth.NAME.
run_pods() { # NAME:KIND...
  local each
  for each; do manifest "${each%:*}" "${each#*:}"; done | kubectl create -f - >/dev/null
  for each; do
    eventually kubectl -n team wait "pod/${each%:*}" --for condition=Ready --timeout 20s
    kubectl -n team logs "${each%:*}" >"/tmp/truth.${each%:*}"
  done
}

in_pod() { kubectl -n gpu-audit exec daemonset/gpu-audit -- "$@"; }

# The chart's PodMonitor and PrometheusRule need only these. There is no operator to act on them.
operator_kinds() {
  local kind
  for kind in PodMonitor PrometheusRule; do
    cat <<YAML
---
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: ${kind,,}s.monitoring.coreos.com},
  spec: {group: monitoring.coreos.com, scope: Namespaced, names: {kind: $kind, plural: ${kind,,}s},
    versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}
YAML
  done | kubectl create -f - >/dev/null
  kubectl wait crd --all --for condition=Established >/dev/null
}

# A real Prometheus, set up from those two objects as the operator would.
cluster_prometheus() {
  kubectl -n gpu-audit get prometheusrule gpu-audit -o json | jq .spec >/lab/rules.yaml
  kubectl -n gpu-audit get podmonitor gpu-audit -o json | jq '.spec as $spec | $spec.podMetricsEndpoints[0] as $endpoint | {
    global: {scrape_interval: "2s", evaluation_interval: "2s"}, rule_files: ["/lab/rules.yaml"],
    scrape_configs: [{job_name: "pods", kubernetes_sd_configs: [{role: "pod", kubeconfig_file: env.KUBECONFIG}], relabel_configs: [
      ($spec.selector.matchLabels | to_entries[]
        | {action: "keep", source_labels: ["__meta_kubernetes_pod_label_" + (.key | gsub("[./]"; "_"))], regex: .value}),
      {action: "keep", source_labels: ["__meta_kubernetes_pod_container_port_name"], regex: $endpoint.port},
      ($endpoint.relabelings[] | with_entries(.key |= gsub("L"; "_l")))]}]}' >/lab/prometheus.yaml
  daemon prometheus --config.file /lab/prometheus.yaml --storage.tsdb.path /run/cluster/prometheus --web.listen-address 127.0.0.1:9090
}

# Succeeds if the query has a result.
holds() { promtool query instant http://127.0.0.1:9090 "$1" | grep '=>'; }

# The cgroup of a pod's container.
container_cgroup() { # POD
  find "$CGROUPS/kubepods" -name "$(kubectl -n team get pod "$1" -o 'jsonpath={.status.containerStatuses[0].containerID}' | cut -d/ -f3)"
}

# Until /tmp/calm exists: starts pods that end by themselves, are deleted and are force-deleted.
# Each is a line in /tmp/churned.
churn() { # none|plugin|claim
  local n=0 name
  until [ -e /tmp/calm ]; do
    name=$1-$((n += 1))
    manifest "$name" "$1" "exec sleep $((n % 3 ? 3600 : 4))" | kubectl create -f - >/dev/null
    kubectl -n team wait "pod/$name" --for 'jsonpath={.status.containerStatuses[0].containerID}' --timeout 120s >/dev/null
    case $((n % 3)) in
      0) kubectl -n team wait "pod/$name" --for 'jsonpath={.status.phase}=Succeeded' --timeout 120s && kubectl -n team delete pod "$name" ;;
      1) kubectl -n team delete pod "$name" --force --grace-period 0 ;;
      2) kubectl -n team delete pod "$name" ;;
    esac >/dev/null
    echo "$name" >>/tmp/churned
  done
}
