#!/bin/bash
# Shell functions that stage what NVIDIA's driver and its tools do. Tests source this.

# Reads of the file block past SIGKILL, until `heal`.
block_reads() { # FILE
  [ -e /dev/fuse ] || mknod /dev/fuse c 10 229
  python3 /lab/stuck-file.py "$1" </dev/null >/dev/null 2>&1 &
  echo "$! $1" >>/tmp/blocked
  await grep -q " $1 " /proc/self/mountinfo
}

heal() {
  local pid file
  while read -r pid file; do kill "$pid" && umount -l "$file"; done </tmp/blocked
  rm /tmp/blocked
  await sh -c '! pgrep "gpu-audit|nvidia-smi"'
}

# Installs the real nvidia-modprobe as its package does, with the module seeming to be loaded.
real_modprobe() {
  install -m 4755 /var/cache/gpu-audit-lab/nvidia-modprobe /usr/bin/
  mount -t tmpfs -o mode=755 lab /sys/module
  mkdir -p /sys/module/nvidia /dev/char
  echo live >/sys/module/nvidia/initstate
}

# What a reload of the driver does to the numbers, with the old nodes left in /dev.
reload_driver() { # NEW_MAJOR_OF_CAPABILITIES
  local devices
  devices=$(sed "s/^[0-9]* nvidia-caps/$1 nvidia-caps/" /lab/devices)
  echo "$devices" >/lab/devices
}

# Writes an nvidia-smi whose answers are ROOT/smi.list and ROOT/smi.xml. The first card has GPU
# instances 3 and 4, whose UUIDs start with MIG-aaaa0003 and MIG-aaaa0004. The second has none.
fake_smi() { # ROOT [FIRST_COMMAND]
  local gi xml=
  mkdir -p "$1/usr/bin"
  echo 'GPU 0: NVIDIA A100 (UUID: GPU-abc00000)' >"$1/smi.list"
  for gi in 3 4; do
    echo "  MIG 1g.10gb     Device  $((gi - 3)): (UUID: MIG-aaaa000$gi-1111-2222-3333-444455556666)" >>"$1/smi.list"
    xml+="<mig_device><index>$((gi - 3))</index><gpu_instance_id>$gi</gpu_instance_id><compute_instance_id>0</compute_instance_id></mig_device>"
  done
  printf '<log><gpu id="00000000:10:00.0"><current_mig>Enabled</current_mig>%s<uuid>GPU-abc00000</uuid>
    <process_name>a\001\377 & <b</process_name></gpu>
    <gpu id="00000000:11:00.0"><current_mig>Enabled</current_mig></gpu></log>\n' "$xml" >"$1/smi.xml"
  cat >"$1/usr/bin/nvidia-smi" <<SCRIPT
#!/bin/sh
${2:-}
cd "\${0%/*}/../.." && if [ "\$1" = -L ]; then cat smi.list; else cat smi.xml; fi
SCRIPT
  chmod +x "$1/usr/bin/nvidia-smi"
}

# Makes GPU 0 and nvidia-uvm nodes that can be held open, and writes an nvidia-smi that lists the
# processes of /tmp/listed, which has a line "PID TYPE [GI CI]" for each on the first card. It
# notes each of its runs in /tmp/smi.runs.
cuda_driver() {
  holdable /dev/nvidia0 7
  mknod -m 666 /dev/nvidia-uvm c 1 5
  touch /tmp/listed /tmp/smi.runs
  cat >/usr/bin/nvidia-smi <<'SCRIPT'
#!/bin/bash
echo "$*" >>/tmp/smi.runs
[ ! -e /tmp/smi.fault ] || . /tmp/smi.fault
[ "$1" = -q ] || exec awk '$2 != "G" { print $1 }' /tmp/listed
echo '<nvidia_smi_log><gpu id="00000000:10:00.0"><processes>'
while read -r pid type gi ci; do
  echo "<process_info><gpu_instance_id>${gi:-N/A}</gpu_instance_id><compute_instance_id>${ci:-N/A}</compute_instance_id>"
  echo "<pid>$pid</pid><type>$type</type><process_name>$(cat "/tmp/name.$pid" 2>/dev/null)</process_name></process_info>"
done </tmp/listed
echo '</processes></gpu></nvidia_smi_log>'
SCRIPT
  chmod +x /usr/bin/nvidia-smi
}

# Opens what a CUDA program does, in the shell that runs it.
# shellcheck disable=SC2034
CUDA='exec 3</dev/nvidia0 4</dev/nvidia-uvm'

# Like process_in, for a process of the given name. It prints the pid.
program_in() { # CGROUP USER NAME [SCRIPT]
  local pid
  cp /bin/sleep "/tmp/$3" 2>/dev/null || true
  pid=$(process_in "$1" "$2" "${4:-:}; exec() { builtin exec /tmp/$3 600; }")
  await grep -qx "${3:0:15}" "/proc/$pid/comm"
  echo "$pid"
}

listed() { echo "$*" >>/tmp/listed && echo "$1"; } # PID TYPE [GI CI]
