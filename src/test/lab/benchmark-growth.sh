#!/bin/bash
# The part of ./benchmark --growth that runs on the lab node.
set -eu
# shellcheck source=/dev/null
. /lab/node.sh
# shellcheck source=/dev/null
. /lab/benchmark-tools.sh
cd /tmp

echo 'The reference node: 8 GPUs of 7 MIG instances, and 56 jobs'
reference_node
cp -a /var/cache/gpu-audit-lab/benchmark/packaged /opt
# The packages carry another Java, whose collector behaves differently.
for install in packaged gpu-audit; do
  echo "/opt/$install"
  PATH=/opt/$install/bin:$PATH watch_start --interval 0.001
  for audits in 1000 5000 10000; do
    audits_reach $audits
    footprint
    watch_shows status 0
  done
  daemon_stop watch
done
