#!/bin/bash
# The part of ./benchmark that runs on the lab node.
set -eu
# shellcheck source=/dev/null
. /lab/node.sh
# shellcheck source=/dev/null
. /lab/benchmark-tools.sh
cd /tmp
others=/var/cache/gpu-audit-lab/benchmark

start_anew() {
  cancel_all
  daemon_stop slurmd && daemon_stop slurmctld
  rm -r /dev/nvidia* "$NVIDIA" /var/spool/slurmctld/*
}

# The earlier revision gets a history of its own, since it may write another format.
apart() { # COMMAND...
  mkdir -p /var/lib/gpu-audit/history && install -d -m 700 /tmp/earlier-history
  mount --bind /tmp/earlier-history /var/lib/gpu-audit/history
  "$@"
  umount /var/lib/gpu-audit/history
}

time_leak() { # NAME WHO
  for _ in {1..3}; do timed "$1" 2 gpu-audit check --output last.json; done
  show "$1" "  check --output, with $2 leaking"
}

# The largest shape: each node has its own lines, and every hundredth counts too few GPUs.
mkdir site
echo ConstrainDevices=yes >site/cgroup.conf
printf 'NodeName=gpu%s Name=gpu Type=a100 File=/dev/nvidia[0-7]\n' {0000..9999} >site/gres.conf
{
  printf '%s\n' TaskPlugin=task/cgroup GresTypes=gpu 'PartitionName=main Nodes=gpu[0000-9999]'
  printf 'NodeName=gpu%s CPUs=128 Gres=gpu:a100:8\n' {0000..9999} | sed '/00 /s/:8/:4/'
} >site/slurm.conf
for _ in {1..5}; do timed lint 1 gpu-audit lint site; done
grep -q '1 finding on 100 nodes' lint.out
show lint 'lint, 10,000 nodes'

slurm_gpus {0..3}
slurm_start
timed accept 0 gpu-audit accept --as vision
show accept 'accept, 4 GPUs'

start_anew
slurm_gpus {0..7}
slurm_start
fill 8 --gres=gpu:1
for _ in {1..11}; do timed small 0 gpu-audit scan --format json; done
show small 'scan, 8 GPUs and 8 jobs'
cancel_all
sed -i /ConstrainDevices/d /etc/slurm/cgroup.conf
slurm_restart
fill 8 --gres=gpu:1
timed leaking 2 gpu-audit scan --format json

mkdir fleet
for n in {0001..2000}; do
  case $n in 014? | 0[37]11 | 120[0-7]) report=leaking ;; *) report=small ;; esac
  case $n in 09[0-1]?) driver=580.95.05 ;; *) driver=535.216.03 ;; esac
  sed "s/\"name\": \"gpu01\"/\"name\": \"gpu$n\"/; s/535.216.03/$driver/" $report.out >"fleet/gpu$n.json"
done
: >fleet/gpu1555.json
for _ in 1 2 3; do timed fleet 2 gpu-audit report fleet --output fleet.html; done
show fleet 'report, 2,000 such nodes'
cp -a "$others"/* /opt

echo 'The reference node: 8 GPUs of 7 MIG instances, and 56 jobs'
start_anew
reference_node
for install in /opt/{gpu-audit,packaged,earlier}; do
  [ ! -d "$install" ] || "$install"/bin/gpu-audit check | grep -q 'OK: All 56'
done
# Turn about, so that a change in the machine's load meets them all alike.
for _ in {1..21}; do
  timed loop 0 bash loop
  timed saved 0 gpu-audit check --output last.json
  [ ! -d /opt/earlier ] || apart timed earlier-saved 0 /opt/earlier/bin/gpu-audit check --output earlier.json
  timed packaged 0 /opt/packaged/bin/gpu-audit check --output last.json
  timed from 0 /opt/packaged/bin/gpu-audit check --from last.json
  timed built-from 0 gpu-audit check --from last.json
  timed scan 0 gpu-audit scan --format json
  [ ! -d /opt/earlier ] || timed earlier-scan 0 /opt/earlier/bin/gpu-audit scan --format json
  cat scan.out last.json | sed -n 's/.*"micros": \([0-9]*\).*/\1/p' >>micros
done
show loop '  the shell loop'
show saved '  check --output' loop earlier-saved
show packaged '  check --output, from the packages' loop
show built-from '  check --from' loop
show from '  check --from, from the packages' loop
show scan '  scan --format json' loop earlier-scan
echo "  a probe in a job: median $(percentile 50 <micros) us, 99th percentile $(percentile 99 <micros) us, of $(wc -l <micros)"

watch_start --output last.json
sleep 10
before=$(ticks) && sleep 60
echo "  watch, while nothing changes: $(ratio $(($(ticks) - before)) 60)% of a core"
daemon_stop watch

# Turn about with the loop again, since the machine's speed drifts. The first audits warm the JVM up.
time_audits() { # NAME INSTALL
  PATH=$2/bin:$PATH watch_start --interval 0.001
  audits_reach 40
  before=$(ticks) first=$(watch_metric watch_audits_total)
  for _ in {1..24}; do sleep 0.5 && watch_metric duration_seconds; done >durations
  count=$(($(watch_metric watch_audits_total) - first))
  awk -v cpu=$(($(ticks) - before)) "/^VmHWM/ {
    printf \"%.3f %d %.3f 0\\n\", $(percentile 50 <durations), \$2, cpu / 100 / $count }" "/proc/$(</run/watch.pid)/status" >>"$1.times"
  watch_shows status 0
  daemon_stop watch
}
for _ in {1..3}; do
  time_audits audit /opt/gpu-audit
  [ ! -d /opt/earlier ] || apart time_audits earlier-audit /opt/earlier
  for _ in {1..5}; do timed loop-beside 0 bash loop; done
done
show loop-beside '  the shell loop, between the runs of watch'
show audit '  an audit inside watch' loop-beside earlier-audit

umount -q /sys/kernel/btf || true
fill 504
for leaf in /sys/fs/cgroup/system.slice/*/job_*/step_batch/user/task_0; do
  (echo $BASHPID >"$leaf/cgroup.procs" && run_as vision /lab/flood processes 34)
  mkdir "$leaf"/{a,b,c,d}
done
echo "Ten times the node: $(squeue -h | wc -l) jobs, $(pgrep -c '') processes, $(find /sys/fs/cgroup -type d | wc -l) cgroups"
gpu-audit check | grep -q 'OK: All 560'
for _ in {1..5}; do
  timed large-check 0 gpu-audit check --output last.json
  timed large-scan 0 gpu-audit scan --format json
  [ ! -d /opt/earlier ] || timed large-earlier 0 /opt/earlier/bin/gpu-audit scan --format json
done
show large-check '  check --output' saved
show large-scan '  scan --format json' scan large-earlier
strip_policy "$(job_cgroup "$(squeue -h -o %A | tail -n 1)")"
time_leak one-leak 'one job'
strip_policy /sys/fs/cgroup/system.slice
time_leak all-leak 'every job'
