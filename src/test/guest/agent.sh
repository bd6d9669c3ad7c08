#!/bin/bash
# Sets the guest up as a lab node, and runs the scripts that boot.sh is sent.
export PATH=/usr/sbin:/usr/bin:/sbin:/bin
modprobe -a 9pnet_virtio cuse vgem overlay
mount -t 9p -o trans=virtio share /share
for dir in /proc/driver /sys/bus/pci/{devices,drivers}; do mount -t tmpfs -o mode=755 lab "$dir"; done
udevadm settle
# Opening a node that has no driver runs modprobe, which takes seconds under emulation.
sysctl -q kernel.modprobe=
rm -rf /dev/dri/by-path
if [ -d /sys/fs/cgroup/devices ]; then echo v1; else echo v2; fi >/lab/layout
# shellcheck source=/dev/null
. /lab/identity.sh

stty -F /dev/ttyS1 raw -echo
exec <>/dev/ttyS1 >&0
echo ready
while read -r _; do
  bash -c 'set -e; shopt -s inherit_errexit; . /lab/node.sh; . /lab/guest.sh; eval "$(</share/script)"' \
    </dev/null >/share/out 2>/share/err
  echo $?
done
