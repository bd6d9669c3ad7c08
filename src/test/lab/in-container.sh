#!/bin/bash
# Runs a command as an engine would: with a root directory, host name, network and cgroup namespace
# of its own, in a cgroup that denies the GPUs. It has the node's programs, and none of its state.
# Usage: in-container.sh host-pids|own-pids COMMAND...
# With own-pids, the node's root directory is at /host. What is in /tmp/files is at /files.
set -euo pipefail
if [ "$1" != inside ]; then
  # shellcheck source=/dev/null
  . /lab/node.sh
  cgroup=/system.slice/auditor
  [ -d "$CGROUPS$cgroup" ] || deny $cgroup 195:{0..7}
  echo $$ >"$CGROUPS$cgroup/cgroup.procs"
  pids=()
  [ "$1" = host-pids ] || pids=(--pid --fork)
  exec unshare --mount --cgroup --uts --net "${pids[@]}" bash "$0" inside "$@"
fi

hostname container
mkdir -p /tmp/image /tmp/files
mount -t tmpfs -o mode=755 image /tmp/image
mount --make-unbindable /tmp/image
cd /tmp/image
mkdir -p usr opt etc dev proc run tmp files old
for link in /bin /sbin /lib*; do [ ! -L "$link" ] || cp -P "$link" .; done
cp -a /etc/{alternatives,java*} etc/
for dir in usr opt; do mount --bind /$dir $dir; done
mount --bind /tmp/files files
mknod -m 666 dev/null c 1 3
mknod -m 666 dev/urandom c 1 9
mount -t proc proc proc
if [ "$2" = own-pids ]; then
  mkdir -m 700 mnt
  mkdir mnt/host
  mount --rbind / mnt/host
  ln -s mnt/host host
fi
pivot_root . old
umount -l /old
exec "${@:3}"
