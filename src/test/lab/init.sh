#!/bin/bash
# The first process of a lab node; enclose.sh starts it.
set -euo pipefail
layout=$1 project=$2 root=$3
read -r outer_pid _ </proc/self/stat
umask 022

mount -t tmpfs lab "$project/target/lab/root"
cd "$project/target/lab/root"
mkdir upper work root
mount -t overlay lab -o "lowerdir=$root",upperdir=upper,workdir=work root
cd root
# Copies, so that they are root's and others can reach them wherever the checkout is.
rm -rf opt/gpu-audit lab etc/gpu-audit
cp -R --preserve=timestamps "$project/target/gpu-audit" opt/gpu-audit
mkdir lab
cp -R "$project"/src/test/lab/*.{sh,py} "$project"/target/lab/bin/* lab/
chmod -R a+rX,go-w lab
ln -sf /opt/gpu-audit/bin/gpu-audit usr/bin/gpu-audit

mount -t proc proc proc
mount --bind -o ro proc/sys proc/sys
mount --bind -o rw proc/sys/net proc/sys/net
mount -o remount,bind,rw proc/sys/net # this namespace's own
mount -t sysfs -o ro sys sys
for dir in dev run proc/driver sys/bus sys/class; do mount -t tmpfs -o mode=755 lab $dir; done
mount -t tmpfs lab tmp
mkdir dev/pts dev/shm
chmod 1777 dev/shm
mount -t devpts -o newinstance,ptmxmode=666 devpts dev/pts
for node in "null 1 3" "zero 1 5" "random 1 8" "urandom 1 9" "tty 5 0" "ptmx 5 2"; do
  read -r name major minor <<<"$node"
  mknod -m 666 "dev/$name" c "$major" "$minor"
done
ln -s /proc/self/fd dev/fd
ln -s fd/0 dev/stdin
ln -s fd/1 dev/stdout

if [ "$layout" = v2 ]; then
  mount -t cgroup2 cgroup2 sys/fs/cgroup
else
  mount -t tmpfs -o mode=755 lab sys/fs/cgroup
  for controller in devices freezer; do
    mkdir sys/fs/cgroup/$controller
    mount -t cgroup -o $controller cgroup sys/fs/cgroup/$controller
  done
  if [ "$layout" = hybrid ]; then
    mkdir sys/fs/cgroup/unified
    mount -t cgroup2 cgroup2 sys/fs/cgroup/unified
  fi
fi

mkdir -p old
pivot_root . old
cd /
umount -l /old
# shellcheck source=/dev/null
. /lab/identity.sh
echo "$layout" >/lab/layout

# systemd_start asks for this. The node then ends as a container does.
become_systemd() {
  { cat >/dev/null && systemctl --force exit; } <&0 >/dev/null 2>&1 &
  exec env -i container=lab /usr/lib/systemd/systemd --unit=lab.target </dev/null >/dev/null 2>&1
}
trap become_systemd USR1

echo "$outer_pid"
# As pid 1, bash reaps orphans while it waits.
cat <&0 >/dev/null &
wait $!

# A frozen process could not be killed, and would keep the node alive.
find /sys/fs/cgroup -name freezer.state -exec sh -c 'echo THAWED >"$1"' sh {} \; 2>/dev/null
