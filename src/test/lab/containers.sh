#!/bin/bash
# Shell functions that run real container engines, and a kubelet with no cluster.

# A root file system that holds busybox and try-open, unpacked in /lab/rootfs and as a tar file.
rootfs() {
  mkdir -p /lab/rootfs/bin
  cp /bin/busybox /lab/try-open /lab/rootfs/bin/
  for tool in sh sleep mknod; do ln -sf busybox /lab/rootfs/bin/$tool; done
  tar -C /lab/rootfs -cf /lab/rootfs.tar .
}

# What a container runs to say which GPUs it can open. It makes its own nodes, since a missing one
# proves nothing about the cgroup.
# shellcheck disable=SC2016,SC2034
TRY_ALL='for n in 0 1 2 3; do [ -e /dev/nvidia$n ] || mknod /dev/nvidia$n c 195 $n; done; try-open /dev/nvidia[0-3]'

# Installs /lab/runc, and the stand-in for NVIDIA's runtime under its own name and as /lab/toolkit.
# The lab's v2 hierarchy has no controllers, so runc gets only the device rules.
container_runtimes() {
  cat >/lab/runc <<'SCRIPT'
#!/bin/bash
PATH=/usr/sbin:/usr/bin
for argument; do
  if [ "${previous-}" = --bundle ]; then
    spec=$(jq '.linux.resources |= {devices} | .process.capabilities[]? -= ["CAP_SYS_RESOURCE"]' "$argument/config.json")
    echo "$spec" >"$argument/config.json"
  fi
  previous=$argument
done
exec runc "$@"
SCRIPT
  chmod +x /lab/runc
  install /lab/nvidia-runtime.py /usr/bin/nvidia-container-runtime
  install /lab/nvidia-runtime.py /lab/toolkit
}

# Says whether NVIDIA's runtime obeys the variable, and whether it obeys mounts.
toolkit() { # true|false true|false
  mkdir -p /etc/nvidia-container-runtime
  printf 'accept-nvidia-visible-devices-%s = %s\n' envvar-when-unprivileged "$1" as-volume-mounts "$2" \
    >/etc/nvidia-container-runtime/config.toml
}

docker_start() {
  rootfs
  mkdir -p /var/lib/docker && mount -t tmpfs lab /var/lib/docker
  dockerd --storage-driver vfs --bridge none --iptables=false --ip-forward=false --ip-masq=false </dev/null >/tmp/dockerd.log 2>&1 &
  await docker info || { tail /tmp/dockerd.log >&2 && false; }
  docker import /lab/rootfs.tar lab >/dev/null
}

docker() { /usr/bin/docker "$@"; }

docker_job() { # NAME RUN_ARGUMENT...
  docker run -d --network none --name "$@" lab sleep 600 >/dev/null
  docker exec -u 0 "$1" sh -c "$TRY_ALL" >"/tmp/truth.$1"
}

podman() { /usr/bin/podman --storage-driver vfs --runtime runc --cgroup-manager cgroupfs --events-backend none "$@"; }

podman_start() {
  rootfs
  mkdir -p /var/lib/containers && mount -t tmpfs lab /var/lib/containers
  podman import /lab/rootfs.tar lab >/dev/null 2>&1
}

# Podman 5 needs PIDS=0 for no limit.
podman_job() { # NAME RUN_ARGUMENT...
  podman run -d --pull never --network none --pids-limit="${PIDS:--1}" --ulimit nofile=1024 --ulimit nproc=1024 --cap-add MKNOD \
    --name "$@" localhost/lab sleep 600 >/dev/null
  podman exec "$1" sh -c "$TRY_ALL" >"/tmp/truth.$1"
}

# The kubelet insists on these, and must not set the machine's own.
kubelet_needs() {
  mkfifo /dev/kmsg
  sleep 7200 3<>/dev/kmsg >/dev/null 2>&1 &
  for setting in vm/overcommit_memory=1 kernel/panic=10 kernel/panic_on_oops=1; do
    echo "${setting#*=}" >"/lab/sysctl.${setting//\//.}"
    mount --bind "/lab/sysctl.${setting//\//.}" "/proc/sys/${setting%=*}"
  done
}

kubelet_start() { # DEVICE_ID...
  rootfs
  mount --make-rshared /
  for dir in /var/lib/containerd /var/lib/kubelet; do mkdir -p $dir && mount -t tmpfs lab $dir; done
  mkdir -p /lab/pods /lab/image
  kubelet_needs
  container_runtimes
  cat >/lab/containerd.toml <<'TOML'
version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "lab.invalid/lab:1"
restrict_oom_score_adj = true
disable_apparmor = true
disable_hugetlb_controller = true
[plugins."io.containerd.grpc.v1.cri".containerd]
snapshotter = "native"
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"
options = {BinaryName = "/lab/toolkit"}
TOML
  containerd --config /lab/containerd.toml </dev/null >/tmp/containerd.log 2>&1 &
  cp /lab/rootfs.tar /lab/image/layer.tar
  jq -n --arg layer "sha256:$(sha256sum </lab/rootfs.tar | cut -d' ' -f1)" --arg arch "$(dpkg --print-architecture)" \
    '{architecture: $arch, os: "linux", config: {Cmd: ["/bin/sleep", "3600"]}, rootfs: {type: "layers", diff_ids: [$layer]}}' >/lab/image/config.json
  echo '[{"Config":"config.json","RepoTags":["lab.invalid/lab:1"],"Layers":["layer.tar"]}]' >/lab/image/manifest.json
  await ctr version
  tar -C /lab/image -c manifest.json config.json layer.tar | ctr -n k8s.io images import --snapshotter native - >/dev/null
  cat >/lab/kubelet.yaml <<'YAML'
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
staticPodPath: /lab/pods
fileCheckFrequency: 1s
cgroupDriver: cgroupfs
enableServer: false
healthzPort: 0
authentication: {webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
failSwapOn: false
enforceNodeAllocatable: []
localStorageCapacityIsolation: false
makeIPTablesUtilChains: false
resolvConf: ""
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
YAML
  /var/cache/gpu-audit-lab/kubernetes/bin/kubelet --config /lab/kubelet.yaml </dev/null >/tmp/kubelet.log 2>&1 &
  await test -S /var/lib/kubelet/device-plugins/kubelet.sock || { tail /tmp/kubelet.log >&2 && false; }
  /usr/bin/python3 /lab/device-plugin.py "$@" </dev/null >/tmp/plugin.log 2>&1 &
  await grep -q "$1" /var/lib/kubelet/device-plugins/kubelet_internal_checkpoint || { cat /tmp/plugin.log >&2 && false; }
}

# A static pod with one container, "app". FIELDS are more of the container's, in YAML's flow style.
# It mounts VOLUME where a plugin has the kubelet's sockets; by default, an empty one of its own.
pod() { # NAMESPACE NAME [FIELDS]
  cat >/lab/pod.tmp <<YAML
---
{apiVersion: v1, kind: Pod, metadata: {namespace: $1, name: $2}, spec: {hostNetwork: true,
  volumes: [{name: out, hostPath: {path: /tmp}}, {name: device-plugins, ${VOLUME:-emptyDir: {\}}}],
  containers: [{name: app, image: "lab.invalid/lab:1", imagePullPolicy: Never,
    volumeMounts: [{name: out, mountPath: /out}, {name: device-plugins, mountPath: /var/lib/kubelet/device-plugins}],
    command: [/bin/sh, -c, '$TRY_ALL >/out/truth.$2; exec sleep 600'], ${3:-}}]}}
YAML
  mv /lab/pod.tmp "/lab/pods/$2.yaml"
  await test -s "/tmp/truth.$2" || { tail /tmp/kubelet.log >&2 && false; }
}
