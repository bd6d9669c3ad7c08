#!/bin/bash
# Builds what the slow labs need: three Debian roots, a kubelet and Nomad. They are kept between runs.
set -euo pipefail
cache=/var/cache/gpu-audit-lab
mkdir -p $cache
if [ ! -e $cache/debian13.done ]; then
  rm -rf $cache/debian13
  mmdebstrap --variant=apt --include=condor,crun,systemd,default-jre-headless,bpftool,iproute2,procps,busybox-static,jq \
    trixie $cache/debian13
  touch $cache/debian13.done
fi
if [ ! -x $cache/kubernetes/bin/kubelet ]; then
  command -v micromamba >/dev/null || { echo "the kubelet comes from conda-forge; install micromamba" >&2 && exit 1; }
  micromamba create --yes --quiet --prefix $cache/kubernetes --override-channels --channel conda-forge kubernetes-node=1.34.3
fi
if [ ! -x $cache/nomad/bin/nomad ]; then
  command -v micromamba >/dev/null || { echo "Nomad comes from conda-forge; install micromamba" >&2 && exit 1; }
  micromamba create --yes --quiet --prefix $cache/nomad --override-channels --channel conda-forge nomad=1.11.3
fi
if [ ! -e $cache/bare.done ]; then
  rm -rf $cache/bare
  mmdebstrap --variant=apt bookworm $cache/bare
  touch $cache/bare.done
fi
"$(dirname "$0")/fetch-sid-root.sh"
