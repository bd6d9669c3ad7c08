#!/bin/bash
# Shell functions for two Slurm nodes, wren07 and wren08, that share their lines of the
# configuration. Each has its own processes, cgroups, GPUs and /run. The lab node is their controller.

# Runs a script on a node.
on() { # NODE SCRIPT
  # shellcheck disable=SC2016 # expanded by the inner shells
  nsenter -t "$(<"/tmp/$1.pid")" -p sh -c 'echo $$ >"$0"; exec "$@"' "$CGROUPS/$1/login/cgroup.procs" \
    nsenter -t "$(<"/tmp/$1.pid")" -m -u -C bash -ec '. /lab/node.sh; . /lab/siblings.sh; eval "$1"' bash "$2"
}

# SETUP stages the node's GPUs.
sibling() { # NODE SETUP
  mkdir -p "$CGROUPS/$1/login" /run/munge
  # shellcheck disable=SC2016
  unshare --pid --fork sh -c 'echo $$ >"$0"; exec "$@"' "$CGROUPS/$1/cgroup.procs" \
    unshare --mount --uts --cgroup bash -c '. /lab/siblings.sh; sibling_init "$1"' bash "$1" </dev/null >/dev/null 2>&1 &
  await test -s "/tmp/$1.pid"
  on "$1" "$2" >/dev/null
}

sibling_init() { # NODE
  local outer_pid dir
  set -e
  read -r outer_pid _ </proc/self/stat
  hostname "$1"
  mkdir "/tmp/$1.dev" "/tmp/$1.munge"
  mount --bind /run/munge "/tmp/$1.munge"
  mount -t tmpfs -o mode=755 lab "/tmp/$1.dev"
  cp -a /dev/{null,zero,random,urandom,fd,stdin,stdout} "/tmp/$1.dev"
  mount --bind "/tmp/$1.dev" /dev
  mount -t proc proc /proc
  mount --bind -o ro /proc/sys /proc/sys
  umount /sys/fs/cgroup
  mount -t cgroup2 cgroup2 /sys/fs/cgroup
  mkdir -p /sys/fs/cgroup/system.slice /var/spool/slurmd
  for dir in /run /proc/driver /sys/bus /sys/class /var/spool/slurmd; do mount -t tmpfs -o mode=755 lab $dir; done
  mkdir /run/munge
  mount --bind "/tmp/$1.munge" /run/munge
  echo $$ >/sys/fs/cgroup/login/cgroup.procs
  echo "$outer_pid" >"/tmp/$1.pid"
  # As pid 1, bash reaps orphans while it waits.
  sleep infinity &
  wait $!
}

on_both() { on wren07 "$1" && on wren08 "$1"; } # SCRIPT

# As slurm_conf, for both nodes on one line.
siblings_conf() { # GRES
  slurm_conf "$1"
  sed -i 's/^NodeName=gpu01 NodeAddr=127.0.0.1/NodeName=wren[07-08] NodeAddr=127.0.0.[7-8] Port=7007-7008/
    s/slurmd.log/%n.log/; s/^NodeName.*/& # the birds/' /etc/slurm/slurm.conf
  echo /etc/slurm >/tmp/conf-dir
}

# Leaves the files with the controller alone.
go_configless() {
  echo SlurmctldParameters=enable_configless >>/etc/slurm/slurm.conf
  # With no file to say otherwise, slurmd fetches its files under MUNGE.
  sed -i s,auth/none,auth/munge, /etc/slurm/slurm.conf
  chown munge /run/munge
  run_as munge munged --force
  mv /etc/slurm /controller
  echo /controller >/tmp/conf-dir
}

controller() { SLURM_CONF=$(</tmp/conf-dir)/slurm.conf "$@"; }

# slurmd runs alone in its cgroup, as under systemd.
sibling_slurmd() {
  local options=()
  [ -e /etc/slurm/slurm.conf ] || options=(--conf-server 127.0.0.1)
  mkdir -p "$CGROUPS/system.slice/slurmd.service"
  (
    echo $BASHPID >"$CGROUPS/system.slice/slurmd.service/cgroup.procs"
    LD_PRELOAD=/lab/only-v2.so exec setsid slurmd -D -N "$HOSTNAME" "${options[@]}"
  ) </dev/null >/dev/null 2>&1 &
  await sh -c 'ss -ltnp | grep -q slurmd'
}

siblings_start() {
  controller slurmctld_start
  on_both sibling_slurmd
  in_service
}

restart_slurmd() { on_both 'daemon_stop slurmd; sibling_slurmd'; }

restart_both_daemons() {
  on_both 'daemon_stop slurmd'
  daemon_stop slurmctld
  siblings_start
}

# Each slurmd logs this whenever it has read its files.
loads() { cat /var/log/slurm/wren0?.log | grep -c 'CPU frequency setting'; }
loaded() { [ "$(loads)" -ge "$1" ]; }

reconfigure() {
  local before
  before=$(loads)
  controller scontrol reconfigure
  await loaded $((before + 2))
}

both_idle() { [ "$(controller sinfo -h -t idle -o '%D %T')" = '2 idle' ]; }
in_service() { await both_idle || { controller sinfo -Nl >&2 && tail /var/log/slurm/* >&2 && false; }; }
