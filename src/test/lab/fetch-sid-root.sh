#!/bin/bash
# Builds a root of Debian unstable, for its schedulers and its systemd. It is kept between runs.
set -euo pipefail
cache=/var/cache/gpu-audit-lab
mkdir -p $cache
if [ ! -e $cache/sid.done ]; then
  rm -rf $cache/sid
  packages=(
    default-jre-headless bpftool iproute2 procps busybox-static jq hostname mount bsdutils
    systemd dbus docker.io docker-cli podman condor
    slurmd slurmctld slurm-client slurm-wlm-nvml-plugin munge
    oar-server oar-server-pgsql oar-node oar-user oar-user-pgsql postgresql
  )
  # Unstable's index expires within a week, so a host that uses a snapshot passes on how it checks dates.
  mmdebstrap --variant=apt --components=main,contrib,non-free --include="${packages[*]}" \
    --aptopt="$(apt-config dump Acquire::Check-Valid-Until Acquire::Check-Date)" sid $cache/sid
  touch $cache/sid.done
fi
