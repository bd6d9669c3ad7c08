#!/bin/sh
# The outer half of `gpu-audit demo`: makes one cgroup, runs demo-node.sh in private namespaces,
# and removes the cgroup however that ends. Prints the JSON report.
# Usage: demo-run.sh SECONDS
set -u
libexec=${0%/*}

mounted() { findmnt --noheadings --first-only --output TARGET "$@"; }
if top=$(mounted --types cgroup2); then
  version=2
elif top=$(mounted --types cgroup --options devices); then
  version=1
else
  echo "no cgroup hierarchy that controls devices is mounted" >&2
  exit 3
fi
cgroup=/gpu-audit-demo.$$
node=

clean_up() {
  trap '' HUP INT TERM
  # The namespace's processes all end with its first, which ends with unshare.
  [ -z "$node" ] || kill -KILL "$node" 2>/dev/null
  tries=0
  while [ -d "$top$cgroup" ] && [ $((tries += 1)) -le 100 ]; do
    rmdir "$top$cgroup"/job-* 2>/dev/null
    rmdir "$top$cgroup" 2>/dev/null || sleep 0.05
  done
}
trap clean_up EXIT
trap 'exit 3' HUP INT TERM

mkdir "$top$cgroup" || exit 3
# With a PID namespace of its own, the scan sees none of this machine's real jobs.
unshare --mount --pid --uts --fork --mount-proc --kill-child \
  "$libexec/demo-node.sh" "$version" "$top" "$cgroup" "$1" &
node=$!
wait "$node"
node=
