#!/bin/bash
# Shell functions for the benchmark: its baseline, its clock and its reference node.

# What an admin would write instead: for each job scontrol, bpftool, and a shell that opens each node.
cat >/tmp/loop <<'LOOP'
for job in /sys/fs/cgroup/system.slice/*slurmstepd.scope/job_*; do
  scontrol -d show job "${job##*_}" | grep IDX
  leaf=$job/step_batch/user/task_0
  bpftool cgroup show "$leaf" effective
  bash -c "echo \$\$ > $leaf/cgroup.procs; exec setpriv --reuid vision --regid vision --init-groups \
    bash -c 'for node in /dev/nvidia[0-9]* /dev/nvidia-caps/*; do : <\$node; done'"
done >/dev/null 2>&1
exit 0
LOOP

# Adds a line of seconds, kilobytes and CPU seconds to NAME.times. A wrong answer ends the benchmark.
timed() { # NAME EXIT_CODE COMMAND...
  local code=0
  /usr/bin/time -q -f '%e %M %U %S' -a -o "$1.times" "${@:3}" >"$1.out" 2>"$1.err" || code=$?
  [ $code = "$2" ] || { echo "$1 exited $code" >&2 && head -n 20 "$1.out" "$1.err" >&2 && exit 1; }
}
percentile() { sort -n | awk -v part="$1" '{ all[NR] = $1 } END { print all[int((NR - 1) * part / 100) + 1] }'; }
seconds() { percentile 50 <"$1.times"; }
cpu() { awk '{ print $3 + $4 }' "$1.times" | percentile 50; }
megabytes() { echo $(($(cut -d' ' -f2 "$1.times" | percentile 100) / 1024)); }
ratio() { awk "BEGIN { printf \"%.3f\", $1 / $2 }"; }
show() { # NAME LABEL BASELINE...
  printf '%s: %s s, %s s of CPU (medians of %d), %d MB at most' "$2" "$(seconds "$1")" "$(cpu "$1")" "$(wc -l <"$1.times")" "$(megabytes "$1")"
  for baseline in "${@:3}"; do
    [ ! -e "$baseline.times" ] || printf ', %s times %s' "$(ratio "$(seconds "$1")" "$(seconds "$baseline")")" "$baseline"
  done
  echo
}

# 8 GPUs of 7 MIG instances, and 56 jobs.
reference_node() {
  # These would flatter us. bpftool reads the kernel's 6 MB of type data at each call, if there is
  # any, and nss-systemd waits for a daemon at each lookup of a user's groups.
  [ ! -d /sys/kernel/btf ] || mount -t tmpfs none /sys/kernel/btf
  printf '%s: files\n' passwd group shadow hosts >/etc/nsswitch.conf
  gpus {0..7}
  for minor in {0..7}; do mig "$minor" 7 8 9 11 12 13 14; done | slurm_conf gpu:56
  sed -i s/CPUs=128/CPUs=1024/ /etc/slurm/slurm.conf
  slurm_start
  fill 56 --gres=gpu:1
}

# Of watch, of the children that it has waited for, and of the one that reports opens.
ticks() {
  local pid
  for pid in $(</run/watch.pid) $(pgrep -f 'gpu-audit-probe opens'); do cat "/proc/$pid/stat"; done |
    awk '{ sum += $14 + $15 + $16 + $17 } END { print sum }'
}
footprint() {
  local pid
  pid=$(</run/watch.pid)
  echo "  watch after $(watch_metric watch_audits_total) audits: $(awk '/^VmRSS/ { mb = $2 / 1024 } /^VmHWM/ { most = $2 / 1024 }
    /^Threads/ { printf "%d MB (%d at most), %d threads", mb, most, $2 }' "/proc/$pid/status"), $(find "/proc/$pid/fd/" -type l | wc -l) descriptors"
}
audits_reach() { until [ "$(watch_metric watch_audits_total)" -ge "$1" ]; do sleep 2; done; }
