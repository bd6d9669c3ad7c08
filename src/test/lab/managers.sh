#!/bin/bash
# Shell functions that run real LXC, systemd-nspawn and Nomad. Tests source this.

# Writes a container's config, with the lines on standard input.
lxc_config() { # NAME
  local dir=/var/lib/lxc/$1
  [ -e /lab/rootfs ] || rootfs
  mkdir -p "$dir" /run/clean-proc
  cp -a /lab/rootfs "$dir/"
  mkdir -p "$dir"/rootfs/{dev,proc}
  # The kernel lets a user namespace mount a proc only if one is fully visible.
  mountpoint -q /run/clean-proc || mount -t proc proc /run/clean-proc
  {
    printf '%s\n' "lxc.rootfs.path = dir:$dir/rootfs" 'lxc.net.0.type = empty' 'lxc.autodev = 1' \
      'lxc.mount.auto = proc' 'lxc.init.cmd = /bin/sleep 600' 'lxc.console.path = none'
    cat
  } >"$dir/config"
}

# The lines that give a container the host's nodes, under their own names.
lxc_binds() { # PATH...
  local node
  for node; do echo "lxc.mount.entry = $node ${node#/} none bind,optional,create=file"; done
}

# The lines that deny every device but the usual ones and these.
lxc_allows() { # MAJOR:MINOR...
  local key=lxc.cgroup2.devices device
  [ "$LAYOUT" != v1 ] || key=lxc.cgroup.devices
  echo "$key.deny = a"
  for device in '1:*' '5:*' '136:*' "$@"; do echo "$key.allow = c $device rwm"; done
}

lxc_unprivileged() {
  grep -qs ^root: /etc/subuid || echo root:100000:65536 | tee -a /etc/subuid >>/etc/subgid
  printf 'lxc.idmap = %s 0 100000 65536\n' u g
}

lxc_up() { # NAME [ARGUMENT...]
  lxc-start -n "$1" -o /tmp/lxc.log "${@:2}" || { cat /tmp/lxc.log >&2 && false; }
}

# Runs a script inside a container, as its root.
lxc_in() { lxc-attach -n "$1" -- /bin/sh -c "$2"; }

# Boots a container as systemd-nspawn@NAME.service would, or with no unit in CGROUP.
nspawn_up() { # CGROUP NAME ARGUMENT...
  [ -e /lab/rootfs ] || rootfs
  cp -a /lab/rootfs "/lab/$2"
  mkdir -p "$CGROUPS$1" "/lab/$2/usr"
  (
    echo $BASHPID >"$CGROUPS$1/cgroup.procs"
    SYSTEMD_NSPAWN_UNIFIED_HIERARCHY=1 exec systemd-nspawn -q -D "/lab/$2" --register=no --keep-unit \
      --console=pipe "${@:3}" /bin/sh -c ': >/up; exec sleep 600'
  ) </dev/null >/tmp/nspawn.log 2>&1 &
  await test -e "/lab/$2/up" || { cat /tmp/nspawn.log >&2 && false; }
}

# What loading nvidia-uvm does.
uvm() { # MAJOR
  local devices
  devices=$(sed "/ nvidia-uvm/d; s/^Character devices:/&\n$1 nvidia-uvm/" /lab/devices)
  echo "$devices" >/lab/devices
  rm -f /dev/nvidia-uvm
  mknod -m 666 /dev/nvidia-uvm c "$1" 0
}

nomad() { /var/cache/gpu-audit-lab/nomad/bin/nomad "$@"; }

# One agent in /system.slice/nomad.service. Without the denylist it would call cloud metadata addresses.
nomad_start() {
  cat >/tmp/nomad.hcl <<'HCL'
data_dir = "/tmp/nomad"
bind_addr = "127.0.0.1"
disable_update_check = true
advertise {
  http = "127.0.0.1"
  rpc = "127.0.0.1"
  serf = "127.0.0.1"
}
server {
  enabled = true
  bootstrap_expect = 1
}
client {
  enabled = true
  servers = ["127.0.0.1"]
  cpu_total_compute = 4000
  network_interface = "lo"
  options = { "fingerprint.denylist" = "env_aws,env_gce,env_azure,env_digitalocean,consul,vault" }
}
consul {
  auto_advertise = false
  server_auto_join = false
  client_auto_join = false
}
plugin "raw_exec" {
  config { enabled = true }
}
HCL
  mkdir -p "$CGROUPS/system.slice/nomad.service"
  (
    echo $BASHPID >"$CGROUPS/system.slice/nomad.service/cgroup.procs"
    exec /var/cache/gpu-audit-lab/nomad/bin/nomad agent -config /tmp/nomad.hcl
  ) </dev/null >/tmp/nomad.log 2>&1 &
  await nomad_is_ready || { tail /tmp/nomad.log >&2 && false; }
}

nomad_is_ready() { nomad node status | grep -q ready; }

# Runs a task as root, which says in /tmp/truth.NAME what it can open.
nomad_task() { # NAME
  cat >"/tmp/$1.nomad" <<HCL
job "$1" {
  task "$1" {
    driver = "raw_exec"
    config {
      command = "/bin/sh"
      args = ["-c", "/lab/try-open /dev/nvidia[0-9] >/tmp/truth.$1; exec sleep 600"]
    }
  }
}
HCL
  nomad job run -detach "/tmp/$1.nomad" >/dev/null
  await test -s "/tmp/truth.$1" || { tail /tmp/nomad.log >&2 && false; }
}
