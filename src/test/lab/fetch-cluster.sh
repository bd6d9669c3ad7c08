#!/bin/bash
# Fetches what a lab node needs to be a Kubernetes cluster. It is kept between runs.
set -euo pipefail
dir=/var/cache/gpu-audit-lab/cluster
[ ! -e $dir.done ] || exit 0
command -v micromamba >/dev/null || { echo "Kubernetes comes from conda-forge; install micromamba" >&2 && exit 1; }
rm -rf $dir $dir.tmp
# Debian's Prometheus is built without the code that finds pods.
micromamba create --yes --quiet --prefix $dir --override-channels --channel conda-forge \
  kubernetes-{server,node,client}=1.34.3 kubernetes-helm=4.2.0 prometheus=2.34.0
# DRA needs a containerd that knows CDI, which Debian 12's does not.
mmdebstrap --quiet --variant=extract --aptopt='Acquire::Check-Valid-Until "false"' --include=containerd,etcd-server sid $dir.tmp
cp $dir.tmp/usr/bin/{containerd,containerd-shim-runc-v2,ctr,etcd} $dir/bin/
rm -rf $dir.tmp
touch $dir.done
