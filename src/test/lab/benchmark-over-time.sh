#!/bin/bash
# The part of ./benchmark that measures opens under `watch`, and the summary of a long history.
set -eu
# shellcheck source=/dev/null
. /lab/node.sh
# shellcheck source=/dev/null
. /lab/benchmark-tools.sh
cd /tmp
cp -a /var/cache/gpu-audit-lab/benchmark/packaged /opt
PATH=/opt/packaged/bin:$PATH

# 120 days of a node with 8 GPUs: 150,000 jobs of 300 users, and an audit at each job's start.
mkdir -p copies/gpu01
awk -v now="$(date +%s)" 'BEGIN {
  for (job = 0; job < 150000; job++) {
    if (job % 1250 == 0) {
      file = sprintf("copies/gpu01/%010d.log", job / 1250 + 1)
      print "gpu-audit history 2 gpu01" >file
      for (gpu = 0; gpu < 8; gpu++) printf "+gpu\t\t\t0000:1%d:00.0\t\t%d\tGPU-%d\t\t/dev/nvidia%d\n", gpu, gpu, gpu, gpu >file
      lines = 8
    }
    if (lines >= 16) print "-" lines - 7 >file
    printf "+job\tslurm:%d\tuser%d\t0000:1%d:00.0\tisolated\t0\ttrain\t\t\n", job, job % 300, job % 8 >file
    lines++
    if (job % 3) printf "!tally\tslurm:%d\t\t0000:1%d:00.0\t\t7\t\t\t\n", job, job % 8 >file
    time = now - 120 * 86400 + int(job * 69.12)
    if (job % 5000 == 99) printf "!open\t\teve\t0000:10:00.0\tforeign\t7\tpython\t1\t%d,%d\n", time, time >file
    printf "@%d\twhole\t300\t-\topens\n", time >file
  }
}'
for _ in 1 2 3; do timed one-node 0 gpu-audit history --summary --from copies --format json; done
grep -q '"jobsVerified": 150000' one-node.out
show one-node 'history --summary, 120 days and 150,000 jobs'
for node in {02..10}; do mkdir "copies/gpu$node" && for file in copies/gpu01/*; do sed "1s/gpu01/gpu$node/" "$file" >"copies/gpu$node/${file##*/}"; done; done
for _ in 1 2 3; do timed ten-nodes 0 gpu-audit history --summary --from copies --format json; done
show ten-nodes 'the same for ten such nodes' one-node
rm -r copies

# As in the shipped unit.
export MALLOC_ARENA_MAX=2
reference_node
leaf=$(job_cgroup 1)/step_batch/user/task_0
# Inside a job, so that the job's own program runs too, as it does on a real node.
other_device() { (echo $BASHPID >"$leaf/cgroup.procs" && run_as vision /lab/repeat-open 200000 0 /dev/null); }
for _ in {1..9}; do
  for _ in {1..5}; do other_device; done >>plain.ns
  watch_start --output last.json && sleep 2
  for _ in {1..5}; do other_device; done >>watched.ns
  daemon_stop watch
done
echo "an open of another device: $(percentile 50 <plain.ns) ns, and $(percentile 50 <watched.ns) ns under watch"

watch_start --output last.json
/lab/repeat-open 900 100000 /dev/nvidia{0..7} >/dev/null &
sleep 25
before=$(ticks) && sleep 60
echo "watch, while a monitor opens each GPU ten times a second: $(ratio $(($(ticks) - before)) 60)% of a core"
wait $!

for trial in {1..15}; do
  seen=$(grep -c CRITICAL watch.log || true)
  mkdir "$CGROUPS/session-$trial"
  (
    echo $BASHPID >"$CGROUPS/session-$trial/cgroup.procs"
    # shellcheck disable=SC2016 # expanded by the intruder
    exec setpriv --reuid speech --regid speech --init-groups bash -c \
      'echo $EPOCHREALTIME; : </dev/nvidia0; : </dev/nvidia-caps/nvidia-cap66; : </dev/nvidia-caps/nvidia-cap67; exec sleep 60'
  ) >opened 2>/dev/null &
  while [ "$(grep -c CRITICAL watch.log)" = "$seen" ]; do sleep 0.02; done
  awk "{ print $EPOCHREALTIME - \$1 }" opened >>latency
  kill $! && await watch_shows status 0
done
echo "from an intruder's open to CRITICAL: $(percentile 50 <latency) s at the median, and $(percentile 100 <latency) s at most"

for round in 1 2 3; do
  (echo $BASHPID >"$leaf/cgroup.procs" && run_as vision timeout 20 /lab/repeat-open 999999999 0 /dev/nvidia{0..7}) || true
  echo "after $((round * 20)) s of a flood of opens:$(footprint)"
done
daemon_stop watch
