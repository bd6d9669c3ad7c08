#!/bin/bash
# Shell functions that run a real HTCondor pool of one node.

# Prints an inventory as condor_gpu_discovery would: the list, and a property ad for each GPU.
condor_inventory() { # POSITION...
  local position ids=
  for position; do ids+=${ids:+, }GPU-abc0000$position; done
  echo "DetectedGPUs=\"$ids\""
  for position; do
    echo "GPU_abc0000$position=[ id=\"GPU-abc0000$position\"; DeviceUuid=\"abc0000$position-1111-2222-3333-444455556666\"; ]"
  done | sort -u
}

# Standard input is the inventory, and each argument a further line of configuration.
condor_start() {
  cat >/etc/condor/inventory
  install -d -o condor /run/condor /run/lock/condor
  # On a busy machine the schedd would space out its updates, and a new user's job would wait minutes.
  printf '%s\n' 'DAEMON_LIST = MASTER COLLECTOR NEGOTIATOR SCHEDD STARTD' 'CONDOR_HOST = 127.0.0.1' \
    'NETWORK_INTERFACE = 127.0.0.1' 'BIND_ALL_INTERFACES = false' 'ENABLE_KERNEL_TUNING = false' \
    'MACHINE_RESOURCE_INVENTORY_GPUs = /bin/cat /etc/condor/inventory' \
    'ENVIRONMENT_FOR_AssignedGPUs = CUDA_VISIBLE_DEVICES' 'NUM_CPUS = 8' 'RUNBENCHMARKS = false' \
    'NEGOTIATOR_INTERVAL = 2' 'NEGOTIATOR_CYCLE_DELAY = 1' 'UPDATE_INTERVAL = 2' \
    'SCHEDD_INTERVAL = 5' 'SCHEDD_INTERVAL_TIMESLICE = 0' "$@" >/etc/condor/config.d/99-lab
  condor_master </dev/null >/dev/null 2>&1
  await sh -c 'condor_status -af Name | grep 1@ && condor_q'
}

# Like `submit` for Slurm; the job's id is CLUSTER.0.
condor_job() { # USER GPUS
  local script id
  script=$(mktemp /run/job.XXXX)
  mkdir -p /run/results && chmod 1777 /run/results
  # shellcheck disable=SC2016 # expanded in the job
  printf '#!/bin/bash\n/lab/try-open /dev/nvidia[0-9]* /dev/nvidia-caps/* >/run/results/$1.tmp\n%s\nmv /run/results/$1.tmp /run/results/$1\nexec sleep 600\n' "${FIRST:-}" >"$script"
  chmod 755 "$script"
  # shellcheck disable=SC2016 # HTCondor's own macro
  id=$(cd /tmp && run_as "$1" condor_submit -terse "executable=$script" 'arguments=$(Cluster).0' "request_gpus=$2" \
    request_memory=32 request_disk=1024 should_transfer_files=NO -queue 1 </dev/null | cut -d' ' -f1)
  await test -e "/run/results/$id" || { tail /var/log/condor/Start*Log* >&2 && false; }
  cp "/run/results/$id" "/tmp/truth.$id"
}

# Starts a pool whose inventory comes from the real condor_gpu_discovery, over the stand-in libraries.
condor_discover() { # DISCOVERY_OPTIONS [LINE...]
  cp /lab/libcuda.so /usr/lib/
  nvml
  condor_start 'use feature : GPUs' "MACHINE_RESOURCE_INVENTORY_GPUs = \$(LIBEXEC)/condor_gpu_discovery -properties -nested $1" "${@:2}"
}

# Installs an nvidia-smi that knows these instances of the first GPU.
mig_smi() { # UUID:GI...
  local instance index=0 list='GPU 0: A100 (UUID: GPU-x)' xml=
  for instance; do
    list+=$'\n'"  MIG 1g Device $index: (UUID: ${instance%:*})"
    xml+="<mig_device><index>$index</index><gpu_instance_id>${instance#*:}</gpu_instance_id><compute_instance_id>0</compute_instance_id></mig_device>"
    index=$((index + 1))
  done
  cat >/usr/bin/nvidia-smi <<SCRIPT
#!/bin/sh
[ "\$1" = -L ] && echo '$list' && exit
echo '<log><gpu id="00000000:10:00.0"><uuid>GPU-x</uuid>$xml</gpu></log>'
SCRIPT
  chmod +x /usr/bin/nvidia-smi
}
