#!/bin/bash
# Builds the guests' roots, each with a kernel, systemd and Slurm. They are kept between runs.
set -euo pipefail
packages=(
  linux-image-amd64 initramfs-tools kmod udev systemd systemd-sysv dbus libpam-systemd
  slurmd slurmctld slurm-client libpam-slurm-adopt munge openssh-server openssh-client
  bpftool hostname iproute2 procps
)

build() { # NAME SUITE [PACKAGE...]
  local root=/var/cache/gpu-audit-lab/$1
  [ ! -e "$root.done" ] || return 0
  rm -rf "$root" && mkdir -p "${root%/*}"
  mmdebstrap --variant=apt --include="${packages[*]} ${*:3}" "$2" "$root" "deb http://deb.debian.org/debian $2 main"
  touch "$root.done"
}

build guest trixie
# Its C library is too old for this machine's Java.
build guest-debian11 bullseye openjdk-17-jre-headless
