#!/bin/bash
# The part of ./benchmark that runs on the lab node. Its argument is the launcher to measure.
set -e
# shellcheck source=/dev/null
. /lab/node.sh
audit=$1

measure() { # LABEL RUNS COMMAND...
  for _ in $(seq "$2"); do
    /usr/bin/time -q -f '%e %M' "${@:3}" 2>&1 >/tmp/output | tail -n 1
  done | sort -n | awk -v label="$1" '{ time[NR] = $1; if ($2 > peak) peak = $2 }
    END { printf "%s: %.2f s (median of %d), %d MB at most\n", label, time[int((NR + 1) / 2)], NR, peak / 1024 }'
}

fill() { # JOBS
  for _ in $(seq "$1"); do run_as vision sbatch -Q --chdir=/tmp --gres=gpu:1 --wrap 'exec sleep 900'; done
  await sh -c "pgrep -u vision -cx sleep | grep -x $1"
}

slurm_gpus {0..3}
slurm_start
measure 'accept, 4 GPUs' 1 "$audit" accept --as vision
grep -q '^OK' /tmp/output

daemon_stop slurmd && daemon_stop slurmctld
rm -r /dev/nvidia* "$NVIDIA" /var/spool/slurmctld/*
slurm_gpus {0..7}
slurm_start
fill 8
measure 'scan, 8 GPUs and 8 jobs' 9 "$audit" scan --format json
cp /tmp/output /tmp/healthy
measure 'check, 8 GPUs and 8 jobs' 9 "$audit" check
cancel_all
sed -i /ConstrainDevices/d /etc/slurm/cgroup.conf
slurm_restart
fill 8
"$audit" scan --format json >/tmp/leaking || true

mkdir /tmp/fleet
for n in {0001..2000}; do
  case $n in 014? | 0[37]11 | 120[0-7]) report=leaking ;; *) report=healthy ;; esac
  case $n in 09[0-1]?) driver=580.95.05 ;; *) driver=535.216.03 ;; esac
  sed "s/\"name\": \"gpu01\"/\"name\": \"gpu$n\"/; s/535.216.03/$driver/" /tmp/$report >"/tmp/fleet/gpu$n.json"
done
: >/tmp/fleet/gpu1555.json
measure 'report, 2,000 nodes of 8 GPUs and 8 jobs' 3 "$audit" report /tmp/fleet --output /tmp/fleet.html
head -n 1 /tmp/output

cancel_all
daemon_stop slurmd && daemon_stop slurmctld
rm -r /var/spool/slurmctld/*
for minor in {0..7}; do mig "$minor" 7 8 9 11 12 13 14; done | slurm_conf gpu:56
slurm_start
fill 56
measure 'scan, 56 MIG instances and 56 jobs' 9 "$audit" scan --format json
measure 'check, 56 MIG instances and 56 jobs' 9 "$audit" check
grep -q '^GPU_AUDIT OK: All 56' /tmp/output
