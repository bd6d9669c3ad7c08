#!/bin/bash
# Shell functions that stage a lab node. Only the driver's side is made up: the kernel checks a
# device cgroup before it looks for a driver, so ENXIO from a bare node means "allowed".
NVIDIA=/proc/driver/nvidia
LAYOUT=$(</lab/layout)
case $LAYOUT in
  v1) CGROUPS=/sys/fs/cgroup/devices ;;
  v2) CGROUPS=/sys/fs/cgroup ;;
  hybrid) CGROUPS=/sys/fs/cgroup/unified ;;
esac

# Waits for a command to succeed, for PATIENCE seconds or a minute.
await() {
  local end=$((SECONDS + ${PATIENCE:-60})) tries=0
  until "$@" >/dev/null 2>&1; do
    [ $SECONDS -lt $end ] || { echo "timed out waiting for: $*" >&2 && return 1; }
    # Asking often would take the processor from whatever is awaited.
    if ((++tries < 6)); then sleep 0.05; else sleep 0.2; fi
  done
}

bus_address() { printf '0000:%02x:00.0' $((0x10 + $1)); }

on_bus() { # ADDRESS VENDOR
  mkdir -p "/sys/bus/pci/devices/$1"
  echo "$2" >"/sys/bus/pci/devices/$1/vendor"
  echo 0x030200 >"/sys/bus/pci/devices/$1/class"
}

# A GPU for each minor given, in bus order.
gpus() {
  mkdir -p $NVIDIA /dev/nvidia-caps
  echo 'NVRM version: NVIDIA UNIX x86_64 Kernel Module  535.216.03  Thu Apr  3 2025' >$NVIDIA/version
  printf 'ModifyDeviceFiles: 1\nDeviceFileUID: 0\nDeviceFileGID: 0\nDeviceFileMode: 438\n' >$NVIDIA/params
  # On a machine with a real GPU, major 195 is left out, so that the probe never opens it.
  if [ ! -e /lab/devices ] && grep -q '^195 ' /proc/devices; then
    sed '/ nvidia/d; s/^Character devices:/&\n508 nvidia-caps/' /proc/devices >/lab/devices
    mount --bind /lab/devices /proc/devices
  elif [ ! -e /lab/devices ]; then
    sed 's/^Character devices:/&\n195 nvidia\n508 nvidia-caps/' /proc/devices >/lab/devices
    mount --bind /lab/devices /proc/devices
  fi
  mknod -m 666 /dev/nvidiactl c 195 255
  capability $NVIDIA/capabilities/mig/config 1 400
  local position=0 minor address
  for minor; do
    address=$(bus_address $position)
    on_bus "$address" 0x10de
    mkdir -p "$NVIDIA/gpus/$address"
    printf 'Model: \t\t NVIDIA A100-SXM4-80GB\nGPU UUID: \t GPU-%08x-1111-2222-3333-444455556666\nBus Location: \t %s\nDevice Minor: \t %s\nGPU Excluded:\t No\n' \
      $((0xabc00000 + position)) "$address" "$minor" >"$NVIDIA/gpus/$address/information"
    mknod -m 666 "/dev/nvidia$minor" c 195 "$minor"
    position=$((position + 1))
  done
}

capability() { # FILE MINOR MODE
  mkdir -p "${1%/*}"
  printf 'DeviceFileMinor: %d\nDeviceFileMode: %d\nDeviceFileModify: 1\n' "$2" "0$3" >"$1"
  mknod -m "$3" "/dev/nvidia-caps/nvidia-cap$2" c 508 "$2"
}

# Splits a GPU into the given GPU instances, and prints their gres.conf lines.
mig() { # MINOR GI...
  local minor=$1 gi cap
  for gi in "${@:2}"; do
    cap=$((3 + 135 * minor + 9 * gi))
    capability "$NVIDIA/capabilities/gpu$minor/mig/gi$gi/access" $cap 444
    capability "$NVIDIA/capabilities/gpu$minor/mig/gi$gi/ci0/access" $((cap + 1)) 444
    echo "Name=gpu MultipleFiles=/dev/nvidia$minor,/dev/nvidia-caps/nvidia-cap$cap,/dev/nvidia-caps/nvidia-cap$((cap + 1))"
  done
}

# Gives a node the numbers of a harmless device that has a driver, so that it can be held open.
holdable() { # PATH MINOR_OF_MAJOR_1
  local mode
  mode=$(stat -c %a "$1")
  rm "$1"
  mknod -m "$mode" "$1" c 1 "$2"
}

drm_node() { # NAME MINOR BUS_ADDRESS
  mkdir -p /dev/dri "/sys/bus/pci/devices/$3/drm/$1"
  mknod -m 666 "/dev/dri/$1" c 226 "$2"
}

# A GPU whose render node is the GPU, with its card node beside it.
drm_gpu() { # ADDRESS VENDOR DRIVER RENDER_MINOR
  on_bus "$1" "$2"
  ln -s "../../drivers/$3" "/sys/bus/pci/devices/$1/driver"
  drm_node "renderD$4" "$4" "$1"
  drm_node "card$(($4 - 127))" $(($4 - 127)) "$1"
  chmod 600 "/dev/dri/card$(($4 - 127))"
}

kfd_node() { # NUMBER LOCATION_ID RENDER_MINOR
  mkdir -p "/sys/class/kfd/kfd/topology/nodes/$1"
  printf 'simd_count %s\nlocation_id %s\ndomain 0\ndrm_render_minor %s\nunique_id 16400000000000000001\n' \
    $(($3 ? 152 : 0)) "$2" "$3" >"/sys/class/kfd/kfd/topology/nodes/$1/properties"
}

run_as() { setpriv --reuid "$1" --regid "$1" --init-groups "${@:2}"; }

# Starts an orphan of a user in a cgroup, and prints its pid. SCRIPT runs first, as that user.
process_in() { # CGROUP USER [SCRIPT]
  local ready
  ready=$(mktemp -u)
  mkdir -p "$CGROUPS$1"
  (
    echo $BASHPID >"$CGROUPS$1/cgroup.procs"
    exec setpriv --reuid "$2" --regid "$2" --init-groups bash -ec "${3:-:}; echo \$\$ >$ready; exec sleep 600"
  ) </dev/null >/dev/null 2>&1 &
  await test -s "$ready"
  cat "$ready"
}

declare_job() { # ID GPUS [LINE...]
  mkdir -p /run/gpu-audit/allocations
  printf '%s\n' "job=$1" "cgroup=/jobs/$1" "gpus=$2" "${@:3}" >"/run/gpu-audit/allocations/$1"
}

# Attaches a program that denies reading and writing the given devices, and allows all else.
deny_by_program() { # CGROUP FLAGS MAJOR:MINOR...
  local device
  op() { printf '%02x%02x%02x00%02x%02x0000' "$1" "$2" "$3" $(($4 % 256)) $(($4 / 256)); }
  mkdir -p "$CGROUPS$1"
  {
    op 0x61 0x14 4 0 && op 0x61 0x15 8 0
    for device in "${@:3}"; do
      op 0x56 4 3 "${device%:*}" && op 0x56 5 2 "${device#*:}" && op 0xb4 0 0 0 && op 0x95 0 0 0
    done
    op 0xb4 0 0 1 && op 0x95 0 0 0
  } | /opt/gpu-audit/libexec/gpu-audit-stage attach "$CGROUPS$1" lab "$2"
}

# Denies devices to a cgroup, in the way of this node's layout.
deny() { # CGROUP MAJOR:MINOR...
  local device
  if [ "$LAYOUT" = v1 ]; then
    mkdir -p "$CGROUPS$1"
    for device in "${@:2}"; do echo "c $device rwm" >"$CGROUPS$1/devices.deny"; done
  else
    deny_by_program "$1" 2 "${@:2}"
  fi
}

# Takes away every device rule of a cgroup and of those below it.
strip_policy() { # DIRECTORY
  local dir id
  for dir in $(find "$1" -type d | sort); do
    if [ "$LAYOUT" = v1 ]; then
      for device in /dev/nvidia[0-9]*; do echo "c $(($(stat -c 0x%t "$device"))):$(($(stat -c 0x%T "$device"))) rwm" >"$dir/devices.allow"; done
    else
      for id in $(bpftool cgroup show "$dir" | awk '$2 == "cgroup_device" { print $1 }'); do
        bpftool cgroup detach "$dir" device id "$id"
      done
    fi
  done
}

for part in slurm nagios htcondor gridengine containers fleet; do
  # shellcheck source=/dev/null
  . /lab/$part.sh
done
