#!/bin/bash
# Shell functions for the guest. They add to the lab's, and run Slurm under systemd, with MUNGE.

slurm_start() {
  sed -i '/^\(AuthType\|CredType\)=/d; s/^SlurmUser=.*/SlurmUser=slurm\nMessageTimeout=60/' /etc/slurm/slurm.conf
  sed -i /IgnoreSystemd/d /etc/slurm/cgroup.conf
  # Slurm 20.11 knows only v1, and no shards.
  if [[ $(slurmd -V) = *\ 20.* ]]; then sed -i '/^CgroupPlugin=/d; s/,shard$//' /etc/slurm/{cgroup,slurm}.conf; fi
  chown slurm /var/spool/slurmctld /var/log/slurm
  systemctl start munge slurmctld
  systemctl start slurmd
  await sh -c 'sinfo -h -o %T | grep -qxE "idle|mixed|allocated"' || { tail /var/log/slurm/* >&2 && false; }
}

daemon_stop() { systemctl stop "$1"; }

reset_node() {
  local unit
  for unit in $(systemctl list-units --plain --no-legend 'lab-*' | cut -d' ' -f1); do systemctl stop "$unit"; done
  loginctl terminate-user vision 2>/dev/null || true
  if systemctl -q is-active slurmd; then cancel_all; fi
  systemctl stop slurmd slurmctld
  rm -rf /dev/nvidia* /proc/driver/* /sys/bus/pci/{devices,drivers}/* /var/spool/slurmctld/* /tmp/{truth.,opens.,job-}*
  chmod 600 /dev/dri/*
  sysctl -q net.core.bpf_jit_harden=0 kernel.kptr_restrict=0
}

# Lists the jobs' cgroups and removes them, so that one test's leftovers don't fail the next.
take_leftovers() { find /sys/fs/cgroup -depth -type d -path '*/job_*' -print -delete; }

# What AutoDetect=nvidia reads besides /proc/driver/nvidia.
bind_to_nvidia() {
  local device
  mkdir -p /sys/bus/pci/drivers/nvidia
  for device in /sys/bus/pci/devices/*; do
    echo 0-127 >"$device/local_cpulist"
    ln -s "$device" /sys/bus/pci/drivers/nvidia/
  done
}

# Gives /dev/nvidiaN a driver. It answers as many opens as /tmp/opens.N says, and then hangs.
cuse_gpu() { # MINOR
  systemd-run -q -p DefaultDependencies=no --unit "lab-cuse$1" /lab/cuse-gpu "$1" "/tmp/opens.$1"
  await test -e "/dev/cuse-gpu$1"
}

# Holds a GPU open from outside every job, as nvidia-persistenced does.
keep_awake() { # MINOR
  systemd-run -q -p DefaultDependencies=no --unit "lab-awake$1" sh -c "exec 3</dev/nvidia$1; touch /tmp/opens.held$1; exec sleep 9000"
  await test -e "/tmp/opens.held$1"
}

# Logs a user in, and leaves the session open. What it could open goes to /tmp/truth.ssh.
ssh_login() { # USER adopted|stock
  [ -e /lab/pam.stock ] || cp /etc/pam.d/sshd /lab/pam.stock
  [ -e /lab/key ] || ssh-keygen -q -t ed25519 -N '' -f /lab/key
  cp /lab/pam.stock /etc/pam.d/sshd
  if [ "$2" = adopted ]; then
    # pam_systemd would take the session out of the job again.
    printf '%s\n' 'account required pam_slurm_adopt.so' 'auth required pam_permit.so' \
      'session required pam_permit.so' >/etc/pam.d/sshd
  fi
  printf 'AuthorizedKeysFile /lab/key.pub\nStrictModes no\n' >/etc/ssh/sshd_config.d/lab.conf
  systemctl start ssh
  rm -f /tmp/truth.ssh
  systemd-run -q --unit "lab-ssh-$2" ssh -i /lab/key -o StrictHostKeyChecking=no "$1@localhost" \
    '/lab/try-open /dev/nvidia[0-9] >/tmp/truth.ssh; exec sleep 900'
  await test -s /tmp/truth.ssh
}

user_cgroup() { echo "$(job_cgroup "$1")/step_batch/user"; }
# How often a limit has bitten, or "dead" once the job's cgroup has gone.
event() { sed -n "s/^$3 //p" "$(user_cgroup "$1")/$2.events" || echo dead; } # JOB CONTROLLER NAME
free_memory() { echo $(($(<"$(user_cgroup "$1")/memory.max") - $(<"$(user_cgroup "$1")/memory.current"))); }

# Reclaims all that can be from a job, and makes what is left its limit. The guest has no swap.
leave_no_memory() { # JOB
  local dir
  dir=$(user_cgroup "$1")
  for _ in 1 2 3; do
    echo 0 >"$dir/memory.high"
    echo max >"$dir/memory.high"
    cat "$dir/memory.current" >"$dir/memory.max"
    sleep 1
  done
}

limit_pids() { # JOB COUNT
  local dir
  dir=$(job_cgroup "$1")
  for level in "${dir%/*}" "$dir" "$dir/step_batch"; do echo +pids >"$level/cgroup.subtree_control"; done
  echo "$2" >"$dir/step_batch/user/pids.max"
}

many_scans() { # COUNT ARGUMENT...
  "$(</opt/gpu-audit/lib/java-home)/bin/java" -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Dgpuaudit.home=/opt/gpu-audit \
    -cp /opt/gpu-audit/lib/gpu-audit.jar:/lab/test-classes gpuaudit.lab.ManyScans "$@"
}
