#!/bin/bash
# The part of ./benchmark that runs on the lab node.
set -eu
# shellcheck source=/dev/null
. /lab/node.sh
cd /tmp

# What an admin would write instead: for each job scontrol, bpftool, and a shell that opens each node.
cat >loop <<'LOOP'
for job in /sys/fs/cgroup/system.slice/*slurmstepd.scope/job_*; do
  scontrol -d show job "${job##*_}" | grep IDX
  leaf=$job/step_batch/user/task_0
  bpftool cgroup show "$leaf" effective
  bash -c "echo \$\$ > $leaf/cgroup.procs; exec setpriv --reuid vision --regid vision --init-groups \
    bash -c 'for node in /dev/nvidia[0-9]* /dev/nvidia-caps/*; do : <\$node; done'"
done >/dev/null 2>&1
exit 0
LOOP

# Adds a line of seconds and kilobytes to NAME.times. A wrong answer ends the benchmark.
timed() { # NAME EXIT_CODE COMMAND...
  local code=0
  /usr/bin/time -q -f '%e %M' -a -o "$1.times" "${@:3}" >"$1.out" 2>"$1.err" || code=$?
  [ $code = "$2" ] || { echo "$1 exited $code" >&2 && head -n 20 "$1.out" "$1.err" >&2 && exit 1; }
}
percentile() { sort -n | awk -v part="$1" '{ all[NR] = $1 } END { print all[int((NR - 1) * part / 100) + 1] }'; }
seconds() { percentile 50 <"$1.times"; }
megabytes() { echo $(($(cut -d' ' -f2 "$1.times" | percentile 100) / 1024)); }
ratio() { awk "BEGIN { printf \"%.2f\", $1 / $2 }"; }
show() { # NAME LABEL [BASELINE]
  printf '%s: %s s (median of %d), %d MB at most' "$2" "$(seconds "$1")" "$(wc -l <"$1.times")" "$(megabytes "$1")"
  [ $# = 2 ] || printf ', %s times the %s' "$(ratio "$(seconds "$1")" "$(seconds "$3")")" "$3"
  echo
}
start_anew() {
  cancel_all
  daemon_stop slurmd && daemon_stop slurmctld
  rm -r /dev/nvidia* "$NVIDIA" /var/spool/slurmctld/*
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

echo 'The reference node: 8 GPUs of 7 MIG instances, and 56 jobs'
start_anew
gpus {0..7}
for minor in {0..7}; do mig "$minor" 7 8 9 11 12 13 14; done | slurm_conf gpu:56
sed -i s/CPUs=128/CPUs=1024/ /etc/slurm/slurm.conf
slurm_start
fill 56 --gres=gpu:1
gpu-audit check | grep -q 'OK: All 56'
# Turn about, so that a change in the machine's load meets them all alike.
for _ in {1..21}; do
  timed loop 0 bash loop
  timed check 0 gpu-audit check
  timed saved 0 gpu-audit check --output last.json
  timed scan 0 gpu-audit scan --format json
  cat scan.out last.json | sed -n 's/.*"micros": \([0-9]*\).*/\1/p' >>micros
done
show loop '  the shell loop'
show check '  check' loop
show saved '  check --output last.json' loop
show scan '  scan --format json' loop
echo "  a probe in a job: median $(percentile 50 <micros) us, 99th percentile $(percentile 99 <micros) us, of $(wc -l <micros)"

fill 504
for leaf in /sys/fs/cgroup/system.slice/*/job_*/step_batch/user/task_0; do
  (echo $BASHPID >"$leaf/cgroup.procs" && run_as vision /lab/flood processes 34)
  mkdir "$leaf"/{a,b,c,d}
done
echo "Ten times the node: $(squeue -h | wc -l) jobs, $(pgrep -c '') processes, $(find /sys/fs/cgroup -type d | wc -l) cgroups"
gpu-audit check | grep -q 'OK: All 560'
for _ in {1..5}; do
  timed large-check 0 gpu-audit check
  timed large-cold 0 gpu-audit check --no-cache
  timed large-scan 0 gpu-audit scan --format json
done
show large-check '  check' check
show large-cold '  check --no-cache'
show large-scan '  scan --format json' scan
echo "  its memory: $(ratio "$(megabytes large-scan)" "$(megabytes scan)") times the scan's"
strip_policy "$(job_cgroup "$(squeue -h -o %A | tail -n 1)")"
for _ in {1..5}; do timed one-leak 2 gpu-audit check; done
show one-leak '  check, with one job leaking'
strip_policy /sys/fs/cgroup/system.slice
for _ in {1..5}; do timed all-leak 2 gpu-audit check; done
show all-leak '  check, with every job leaking'
