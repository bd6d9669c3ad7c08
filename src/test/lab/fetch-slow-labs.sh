#!/bin/bash
# Builds what the slow labs need: three Debian roots, a kubelet, Nomad and Apptainer.
# They are kept between runs.
set -euo pipefail
cache=/var/cache/gpu-audit-lab
mkdir -p $cache
if [ ! -e $cache/debian13.done ]; then
  rm -rf $cache/debian13
  mmdebstrap --variant=apt --include=condor,crun,systemd,default-jre-headless,bpftool,iproute2,procps,busybox-static,jq \
    trixie $cache/debian13
  touch $cache/debian13.done
fi
from_conda_forge() { # DIRECTORY PROGRAM PACKAGE
  [ ! -x "$cache/$1/bin/$2" ] || return 0
  command -v micromamba >/dev/null || { echo "$2 comes from conda-forge; install micromamba" >&2 && exit 1; }
  micromamba create --yes --quiet --prefix "$cache/$1" --override-channels --channel conda-forge "$3"
}
from_conda_forge kubernetes kubelet kubernetes-node=1.34.3
from_conda_forge nomad nomad nomad=1.11.3
from_conda_forge apptainer apptainer 'apptainer=1.4'
if [ ! -e $cache/bare.done ]; then
  rm -rf $cache/bare
  mmdebstrap --variant=apt bookworm $cache/bare
  touch $cache/bare.done
fi
"$(dirname "$0")/fetch-sid-root.sh"
