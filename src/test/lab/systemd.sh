#!/bin/bash
# Shell functions that make a real systemd the first process of a lab node.

# It starts D-Bus and nothing else.
systemd_start() {
  rm -rf /{etc,usr/lib}/systemd/system/{sysinit,sockets,multi-user,timers,local-fs}.target.wants
  hostname >/etc/hostname
  mkdir -p /etc/systemd/system.conf.d
  printf '[Manager]\nDefaultTimeoutStopSec=1\n' >/etc/systemd/system.conf.d/lab.conf
  printf '[Unit]\nWants=dbus.socket dbus.service\n' >/etc/systemd/system/lab.target
  kill -USR1 1
  await busctl status org.freedesktop.systemd1
}

# Installs a stand-in for NVIDIA's hook. It replaces the container's program with one that lets
# through the GPU of NVIDIA_VISIBLE_DEVICES.
gpu_hook() {
  cat >/usr/bin/nvidia-container-runtime-hook <<'SCRIPT'
#!/bin/bash
export PATH=/usr/sbin:/usr/bin
. /lab/node.sh
read -r pid bundle < <(jq -r '"\(.pid) \(.bundle)"')
minor=$(jq -r '.process.env[]' "$bundle/config.json" | sed -n 's/^NVIDIA_VISIBLE_DEVICES=//p')
cgroup=$(sed -n 's/^0:://p' "/proc/$pid/cgroup")
strip_policy "$CGROUPS$cgroup"
deny "$cgroup" $(printf '195:%s\n' 0 1 2 3 | grep -vx "195:$minor")
SCRIPT
  chmod +x /usr/bin/nvidia-container-runtime-hook
}
