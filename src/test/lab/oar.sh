#!/bin/bash
# Shell functions that run a real OAR cluster of one node, under systemd.
# shellcheck source=/dev/null
. /lab/systemd.sh

# Each argument is the gpudevice of one resource; an empty one is a core with no GPU.
oar_start() {
  local device number=0
  systemd_start
  sed -i -E 's/^(DB_BASE_PASSWD(_RO)?)=.*/\1="lab"/; s/^SERVER_HOSTNAME=.*/SERVER_HOSTNAME="gpu01"/' /etc/oar/oar.conf
  # The lab has no cpuset controller. The end of a job must not clear /tmp, trim a disk or reboot.
  # shellcheck disable=SC2016 # Perl's variables
  sed -i -E 's,^(my \$Cgroup_\w+_cpus_path *=).*,\1 "/sys/devices/system/cpu/online";,
    s,^(my \$Systemd_allowed_\w+_cmd =).*,\1 "echo ay 0x0001 0x01";,
    s,^(my @Tmp_dir_to_clear =).*,\1 ();,; s,^(my \$Fstrim_cmd =).*,\1 "/bin/true";,
    s,^(my \$max_uptime =).*,\1 0;,' /etc/oar/job_resource_manager.pl
  pg_ctlcluster --skip-systemctl-redirect "$(ls /etc/postgresql)" main start -- -o '-c fsync=off'
  oar-database --create --db-is-local >/dev/null
  systemctl start --job-mode=ignore-dependencies oar-node oar-server
  oarproperty -a gpu >/dev/null
  oarproperty -c -a gpudevice >/dev/null
  for device; do
    number=$((number + 1))
    oarnodesetting -a -h gpu01 -p cpuset=0 ${device:+-p gpu=$number -p gpudevice=$device} >/dev/null
  done
}

oar_isolation() { # YES|NO
  # shellcheck disable=SC2016 # Perl's variable
  sed -i -E 's/^(my \$Enable_devices_cg =).*/\1 "'"$1"'";/' /etc/oar/job_resource_manager.pl
}

# Like `submit` for Slurm. THEN, if set, is what the job does afterwards.
oar_job() { # USER OARSUB_ARGUMENT...
  local id
  # shellcheck disable=SC2016 # expanded in the job
  id=$(cd /tmp && run_as "$1" oarsub "${@:2}" \
    '/lab/try-open /dev/nvidia[0-9]* /dev/nvidia-caps/* >/tmp/tried.$OAR_JOB_ID; mv /tmp/tried.$OAR_JOB_ID /tmp/truth.$OAR_JOB_ID; '"${THEN:-exec sleep 600}" |
    sed -n 's/^OAR_JOB_ID=//p')
  await test -e "/tmp/truth.$id" || { oarstat -fj "$id" >&2 && tail /var/log/oar.log >&2 && false; }
}
