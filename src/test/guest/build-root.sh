#!/bin/bash
# Builds the guest's Debian 13 root, with a kernel, systemd and Slurm. It is kept between runs.
set -euo pipefail
root=/var/cache/gpu-audit-lab/guest
[ ! -e $root.done ] || exit 0
rm -rf $root && mkdir -p "${root%/*}"
packages=(
  linux-image-amd64 initramfs-tools kmod udev systemd systemd-sysv dbus libpam-systemd
  slurmd slurmctld slurm-client libpam-slurm-adopt munge openssh-server openssh-client
  bpftool hostname iproute2 procps
)
mmdebstrap --variant=apt --include="${packages[*]}" trixie $root
touch $root.done
