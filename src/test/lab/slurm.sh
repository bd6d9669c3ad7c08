#!/bin/bash
# Shell functions that run a real slurmctld and slurmd on a lab node.

# Writes a correct configuration. GRES goes into slurm.conf, and standard input becomes gres.conf.
slurm_conf() { # GRES
  rm -rf /etc/slurm
  mkdir -p /etc/slurm /var/spool/slurmd /var/spool/slurmctld /var/log/slurm
  cat >/etc/slurm/gres.conf
  cat >/etc/slurm/slurm.conf <<CONF
ClusterName=lab
SlurmctldHost=gpu01(127.0.0.1)
SlurmUser=root
AuthType=auth/none
CredType=cred/none
MpiDefault=none
MailProg=/bin/true
ProctrackType=proctrack/cgroup
TaskPlugin=task/cgroup
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=sched_interval=1,batch_sched_delay=0,sched_min_interval=0
GresTypes=gpu,shard
ReturnToService=2
StateSaveLocation=/var/spool/slurmctld
SlurmdSpoolDir=/var/spool/slurmd
SlurmctldLogFile=/var/log/slurm/slurmctld.log
SlurmdLogFile=/var/log/slurm/slurmd.log
NodeName=gpu01 NodeAddr=127.0.0.1 CPUs=128 Gres=$1
PartitionName=main Nodes=ALL Default=YES State=UP
CONF
  if [ "$LAYOUT" = v2 ]; then
    mkdir -p /sys/fs/cgroup/system.slice
    printf 'CgroupPlugin=cgroup/v2\nIgnoreSystemd=yes\n' >/etc/slurm/cgroup.conf
  else
    echo CgroupPlugin=cgroup/v1 >/etc/slurm/cgroup.conf
  fi
  echo ConstrainDevices=yes >>/etc/slurm/cgroup.conf
}

# A node with whole GPUs of these minors, all managed.
slurm_gpus() { # MINOR...
  gpus "$@"
  printf 'Name=gpu File=/dev/nvidia%s\n' "$@" | slurm_conf "gpu:$#"
}

slurmctld_start() {
  slurmctld </dev/null >/dev/null 2>&1
  await sh -c 'ss -ltn | grep -q :6817'
}

# Waits until the node, NODE if that is set, is in service or in one of STATES. With NO_BPF, slurmd
# can load no device program, so every job leaks under correct settings.
# shellcheck disable=SC2120 # tests pass arguments
slurmd_start() (
  local preload='' limits=()
  [ -z "${NO_BPF-}" ] || limits=(setpriv --bounding-set "-bpf,-sys_admin,-net_admin")
  [ "$LAYOUT" != v2 ] || preload=/lab/only-v2.so
  # Slurm 24.11 empties its cgroup, and gives up if a process there ends meanwhile. So it gets one
  # to itself and does not fork, as under systemd.
  if [ "$LAYOUT" = v2 ] && [[ $(slurmd -V) != *\ 22.* ]]; then
    mkdir -p "$CGROUPS/system.slice/slurmd.service"
    (
      echo $BASHPID >"$CGROUPS/system.slice/slurmd.service/cgroup.procs"
      LD_PRELOAD=$preload exec setsid "${limits[@]}" slurmd -D "$@"
    ) </dev/null >/dev/null 2>&1 &
    await sh -c 'ss -ltn | grep -q :6818'
  else
    LD_PRELOAD=$preload "${limits[@]}" slurmd "$@" </dev/null >/dev/null 2>&1
  fi
  await sh -c "sinfo -h -n ${NODE:-gpu01} -o %T | grep -qxE '${STATES:-idle|mixed|allocated}'" ||
    { tail /var/log/slurm/slurm{d,ctld}.log >&2 && false; }
)

slurm_start() { slurmctld_start && slurmd_start; }

# Slurm's daemons now and then miss the signal, or hang on their way out. So they are asked again,
# and then killed, as systemd would. Any other daemon must end at the first signal.
daemon_stop() { # NAME
  local pid signal
  pid=$(<"/run/$1.pid")
  kill "$pid"
  [[ $1 != slurm* ]] || for signal in TERM KILL; do
    PATIENCE=10 await test ! -e "/proc/$pid" 2>/dev/null || kill -$signal "$pid" || true
  done
  await test ! -e "/proc/$pid"
}

slurm_restart() { daemon_stop slurmd && daemon_stop slurmctld && slurm_start; }

# Submits a job, waits until it has tried every node itself, and prints its id.
# THEN, if set, is what the job does afterwards.
submit() { # USER SBATCH_ARGUMENT...
  local id
  id=$(run_as "$1" sbatch --parsable --chdir=/tmp --output=/tmp/job-%j.log "${@:2}" <<SCRIPT
#!/bin/bash
/lab/try-open /dev/nvidia[0-9]* /dev/nvidia-caps/* /dev/dri/* /dev/accel/* >/tmp/tried.\$SLURM_JOB_ID
${FIRST:-}
mv /tmp/tried.\$SLURM_JOB_ID /tmp/truth.\$SLURM_JOB_ID
${THEN:-exec sleep 600}
SCRIPT
  )
  await test -e "/tmp/truth.$id" || { squeue >&2 && tail /var/log/slurm/* >&2 && false; }
  echo "$id"
}

# Submits a job for each argument, on a new cluster, and waits until all have tried every node.
submit_all() { # USER SBATCH_ARGUMENT...
  local argument id=0
  for argument in "${@:2}"; do
    submit "$1" ${argument:+"$argument"} &
    id=$((id + 1))
    await sh -c "squeue -h -j $id | grep ."
  done
  for id in $(jobs -p); do wait "$id"; done
}

cancel_all() {
  scancel --partition=main
  await sh -c '! squeue -h | grep .'
}

job_cgroup() { find "$CGROUPS" -type d -name "job_$1"; }

# Submits many jobs that only sleep, and waits until they all run.
fill() { # COUNT SBATCH_ARGUMENT...
  local want=$(($1 + $(pgrep -u vision -cx sleep || true)))
  for _ in $(seq "$1"); do run_as vision sbatch -Q --chdir=/tmp -o /dev/null "${@:2}" --wrap "${FIRST:-:}; exec sleep 9000"; done
  await sh -c "pgrep -u vision -cx sleep | grep -x $want"
}

# Replaces the installed Slurm with that of a Debian release, from fetch-slurm.sh.
use_slurm() { # SUITE
  local from=/var/cache/gpu-audit-lab/slurm-$1/usr program
  [ "$1" = bookworm ] || rm -rf /usr/lib/*/slurm-wlm
  cp -a --remove-destination "$from/lib/$(uname -m)-linux-gnu" /usr/lib/
  for program in "$from"/sbin/slurm* "$from"/bin/s{alloc,batch,cancel,control,info,queue,run}*; do
    [ -e "$program" ] || continue
    program=${program#"$from"}
    cp -a --remove-destination "$from$program" "/usr$program"
    [[ $program != *-wlm ]] || ln -sf "/usr$program" "/usr${program%-wlm}"
  done
  ldconfig
}

# Installs the stand-in NVML. Call it once the GPUs and MIG instances are staged.
nvml() {
  local access name
  cp /lab/libnvidia-ml.so.1 /usr/lib/
  ln -sf libnvidia-ml.so.1 /usr/lib/libnvidia-ml.so
  ldconfig
  mkdir -p /proc/driver/nvidia-caps
  find /proc/driver/nvidia/capabilities -name access | while read -r access; do
    name=${access#*/capabilities/}
    echo "${name/\/mig/} $(awk '/Minor/ { print $2 }' "$access")"
  done >/proc/driver/nvidia-caps/mig-minors
}

# AutoDetect gives each GPU its nearest CPUs, which must then be cores that slurm.conf knows.
slurm_detects() {
  local gpu
  sed -i 's/CPUs=128/Sockets=1 CoresPerSocket=32 ThreadsPerCore=1/; /^PartitionName/s/$/ OverSubscribe=FORCE:32/' /etc/slurm/slurm.conf
  for gpu in /proc/driver/nvidia/gpus/*; do
    mkdir -p "/sys/bus/pci/drivers/nvidia/${gpu##*/}"
    cat /sys/devices/system/cpu/online >"/sys/bus/pci/drivers/nvidia/${gpu##*/}/local_cpulist"
  done
}
