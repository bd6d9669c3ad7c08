#!/bin/sh
# The inner half of `gpu-audit demo`. In private namespaces it stages a node with three whole GPUs,
# one split into four MIG instances, and three jobs; then it runs an ordinary scan. Only the
# driver's files are made up. The cgroups, their policies and the processes are real.
# Usage: demo-node.sh CGROUP_VERSION CGROUP_MOUNT CGROUP SECONDS
set -eu
version=$1 top=$2 cgroup=$3 seconds=$4
libexec=${0%/*}
stage=$libexec/gpu-audit-stage
[ $$ = 1 ] || { echo "demo-node.sh is run by gpu-audit demo" >&2 && exit 3; }
umask 022
driver=/proc/driver/nvidia
# On a machine with the real driver, any other major would count as a stale one.
caps=$(sed -n 's/^ *\([0-9]*\) nvidia-caps$/\1/p' /proc/devices)
: "${caps:=508}"

for dir in /dev /run /proc/driver /sys/bus /sys/class; do "$stage" tmpfs "$dir"; done
mknod -m 666 /dev/null c 1 3
mknod -m 666 /dev/urandom c 1 9
mknod -m 666 /dev/random c 1 8
mknod -m 666 /dev/nvidiactl c 195 255
mkdir -p /dev/nvidia-caps /run/gpu-audit/allocations "$driver"
echo demo-node >/proc/sys/kernel/hostname
echo 'NVRM version: NVIDIA UNIX Open Kernel Module  580.95.05' >"$driver/version"
printf '%s\n' root:x:0:0::/: vision:x:4001:4001::/: speech:x:4002:4002::/: protein:x:4003:4003::/: >/run/passwd
"$stage" bind /run/passwd /etc/passwd
: >/run/gpu-audit/empty.yaml

minor=0
for bus in 17 31 65 ca; do
  mkdir -p "$driver/gpus/0000:$bus:00.0"
  printf 'Model: \t NVIDIA A100-SXM4-80GB\nGPU UUID: \t GPU-de30000%s-0000-0000-0000-0000000000%s\nDevice Minor: \t %s\n' \
    "$minor" "$bus" "$minor" >"$driver/gpus/0000:$bus:00.0/information"
  mknod -m 666 "/dev/nvidia$minor" c 195 "$minor"
  minor=$((minor + 1))
done

capability() { # DIRECTORY MINOR
  mkdir -p "$1"
  printf 'DeviceFileMinor: %s\nDeviceFileMode: 292\nDeviceFileModify: 1\n' "$2" >"$1/access"
  mknod -m 444 "/dev/nvidia-caps/nvidia-cap$2" c "$caps" "$2"
}
all_caps=
for gi in 3 4 5 6; do
  cap=$((3 + 135 * 3 + 9 * gi))
  capability "$driver/capabilities/gpu3/mig/gi$gi" "$cap"
  capability "$driver/capabilities/gpu3/mig/gi$gi/ci0" $((cap + 1))
  all_caps="$all_caps $caps:$cap $caps:$((cap + 1))"
done

# One BPF instruction in hexadecimal: OPCODE REGISTERS OFFSET IMMEDIATE, all small and positive.
instruction() { printf '%02x%02x%02x00%02x%02x0000\n' "$1" "$2" "$3" $(($4 % 256)) $(($4 / 256)); }

# A program that denies the given MAJOR:MINOR devices and allows all others.
program() {
  instruction 0x61 0x12 4 0 # r2 = major
  instruction 0x61 0x13 8 0 # r3 = minor
  instruction 0xb7 0 0 0    # r0 = deny
  for device; do
    instruction 0x55 2 2 "${device%:*}" # if r2 != major, next device
    instruction 0x55 3 1 "${device#*:}" # if r3 != minor, next device
    instruction 0x95 0 0 0              # exit
  done
  instruction 0xb7 0 0 1 # r0 = allow
  instruction 0x95 0 0 0 # exit
}

job() { # ID UID NAME GPUS DENIED...
  id=$1 uid=$2 name=$3 gpus=$4
  shift 4
  dir=$top$cgroup/job-$id
  mkdir "$dir"
  if [ "$version" = 1 ]; then
    for device; do echo "c $device rwm" >"$dir/devices.deny"; done
  elif [ $# -gt 0 ]; then
    program "$@" | "$stage" attach "$dir" demo_policy 2
  fi
  setpriv --reuid "$uid" --regid "$uid" --clear-groups sleep 600 >/dev/null 2>&1 &
  echo $! >"$dir/cgroup.procs"
  until grep -q "^Uid:.$uid" "/proc/$!/status"; do sleep 0.01; done
  printf '%s\n' "job=$id" "name=$name" "cgroup=$cgroup/job-$id" "gpus=$gpus" >"/run/gpu-audit/allocations/$id"
}

# shellcheck disable=SC2086 # all_caps is a list
job 101 4001 train-detector /dev/nvidia0 195:1 195:2 195:3 $all_caps
job 102 4002 fine-tune /dev/nvidia1                          # no policy at all
job 103 4003 fold 0000:ca:00.0/3/0 195:0 195:1 195:2 # its policy forgets the sibling instances

# These nodes have a real GPU's numbers, so the probe must use the call that never reaches a driver.
"$libexec/../bin/gpu-audit" scan --probe access --format json --timeout "$seconds" \
  --config /run/gpu-audit/empty.yaml
