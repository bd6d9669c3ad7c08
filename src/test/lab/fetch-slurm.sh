#!/bin/bash
# Unpacks the Slurm of these Debian releases, with its NVML plugin and its libraries, for use_slurm
# to lay over a lab node. They are kept between runs.
# Usage: fetch-slurm.sh SUITE...
set -euo pipefail
cache=/var/cache/gpu-audit-lab
mkdir -p $cache
for suite; do
  dir=$cache/slurm-$suite
  [ ! -e "$dir.done" ] || continue
  rm -rf "$dir"
  if [ "$suite" = bookworm ]; then
    # Its Slurm is the one installed. Its plugin would pull in the driver, so only that is fetched.
    # shellcheck disable=SC2016 # expanded by mmdebstrap's shell
    mmdebstrap --quiet --variant=extract --components=main,contrib --include=base-files \
      --extract-hook='cd "$1" && APT_CONFIG=$MMDEBSTRAP_APT_CONFIG apt-get -qq -o APT::Sandbox::User=root download slurm-wlm-nvml-plugin && dpkg-deb -x ./*.deb plugin' \
      bookworm "$dir.tmp"
    mv "$dir.tmp/plugin" "$dir"
    rm -rf "$dir.tmp"
  else
    mmdebstrap --quiet --variant=extract --components=main,contrib --aptopt='Acquire::Check-Valid-Until "false"' \
      --include=slurmd,slurmctld,slurm-client,slurm-wlm-nvml-plugin "$suite" "$dir"
  fi
  touch "$dir.done"
done
