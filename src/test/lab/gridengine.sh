#!/bin/bash
# Shell functions that run a real Grid Engine cell of one node.
export SGE_ROOT=/var/lib/gridengine SGE_CELL=default

# With "chgrp", a prolog gives each job named gpu* the first free GPU, by its extra group.
sge_start() { # chgrp|none
  local prolog=NONE epilog=NONE
  if [ "$1" = chgrp ]; then
    prolog=root@/lab/prolog epilog=root@/lab/epilog
    cat >/lab/prolog <<'SCRIPT'
#!/bin/sh
case $JOB_NAME in gpu*) ;; *) exit 0 ;; esac
chgrp "$(sed -n 's/^add_grp_id=//p' "$SGE_JOB_SPOOL_DIR/config")" "$(find /dev/nvidia[0-9] -group root | head -n 1)"
SCRIPT
    cat >/lab/epilog <<'SCRIPT'
#!/bin/sh
find /dev/nvidia[0-9] -gid "$(sed -n 's/^add_grp_id=//p' "$SGE_JOB_SPOOL_DIR/config")" -exec chgrp root {} +
SCRIPT
    chmod +x /lab/prolog /lab/epilog
    chmod 660 /dev/nvidia[0-9]
  fi
  echo gpu01 >$SGE_ROOT/default/common/act_qmaster
  sge_qmaster </dev/null >/dev/null 2>&1
  await qconf -as gpu01
  qconf -ssconf | sed 's/^schedule_interval.*/schedule_interval 0:0:1/' >/tmp/scheduler
  qconf -sq | sed -E "s|^(qname) .*|\1 all.q|; s|^(hostlist) .*|\1 gpu01|; s|^(slots) .*|\1 8|
    s|^(pe_list) .*|\1 NONE|; s|^(load_thresholds) .*|\1 NONE|
    s|^(shell) .*|\1 /bin/sh|; s|^(prolog) .*|\1 $prolog|; s|^(epilog) .*|\1 $epilog|" >/tmp/queue
  { qconf -Msconf /tmp/scheduler && qconf -Aq /tmp/queue; } >/dev/null 2>&1
  sge_execd </dev/null >/dev/null 2>&1
  await pgrep sge_execd
}

# Like `submit` for Slurm; the job's id is NUMBER.1.
sge_job() { # USER NAME
  local id
  # shellcheck disable=SC2016 # expanded in the job
  id=$(echo '/lab/try-open /dev/nvidia[0-9]* >/tmp/tried.$JOB_ID; mv /tmp/tried.$JOB_ID /tmp/truth.$JOB_ID.1; exec sleep 600' |
    run_as "$1" qsub -terse -N "$2" -wd /tmp -S /bin/sh)
  await test -e "/tmp/truth.$id.1" || { qstat -j "$id" >&2 && false; }
}

# Open Cluster Scheduler is not packaged. These stage what the source of its 9.1 makes under systemd.
OCS=/lab/ocs

ocs_start() {
  mkdir -p $OCS "$CGROUPS"/ocs6444.slice/ocs6444-{execd.service,shepherds.scope}
  cp /bin/sleep $OCS/sge_execd
  cp /bin/bash $OCS/sge_shepherd
  cat >$OCS/qstat <<'SCRIPT'
#!/bin/sh
[ "$1" = -j ] && exec cat "$0-j$2"
exec cat "$0$1"
SCRIPT
  chmod +x $OCS/qstat
  cp $OCS/qstat $OCS/qconf
  echo 'OCS 9.1.4' >$OCS/qstat-help
  echo 'gpu gpu RSMAP <= YES YES 0 0' >$OCS/qconf-sc
  echo 'complex_values gpu=3(0 1 2)' >$OCS/qconf-se
  echo 'shepherd_cmd none' >$OCS/qconf-sconf
  (echo $BASHPID >"$CGROUPS/ocs6444.slice/ocs6444-execd.service/cgroup.procs" && exec $OCS/sge_execd 600) </dev/null >/dev/null 2>&1 &
}

# $CONFIG is the job's devices_allow line. If that lists anything, every other GPU node is denied.
ocs_job() { # SPOOL_DIRECTORY USER SCOPE [RSMAP_ID]
  local task=${1%/*} spool=$OCS/gpu01/active_jobs/$1 scope=/ocs6444.slice/ocs6444-jobs.slice/$3 node denied=()
  mkdir -p "$spool" "$CGROUPS$scope"
  printf '%s\n' add_grp_id=0 "job_owner=$2" enable_systemd=1 "${CONFIG:-devices_allow=}" >"$spool/config"
  echo 0 >"$spool/addgrpid"
  local map=${4:+gpu=gpu01=($4)}
  printf '%-17s %11d:   %s\n' exec_host_list "${task#*.}" gpu01=1 resource_map "${task#*.}" "${map:-NONE}" >"$OCS/qstat-j${task%.*}"
  for node in /dev/nvidia[0-9] /dev/nvidiactl; do
    [[ -z ${CONFIG:-} || $CONFIG == *"$node=rw"* ]] || denied+=("$(stat -c %Hr:%Lr "$node")")
  done
  [ ${#denied[@]} = 0 ] || deny "$scope" "${denied[@]}"
  rm -f "/tmp/truth.$task"
  (
    echo $BASHPID >"$CGROUPS/ocs6444.slice/ocs6444-shepherds.scope/cgroup.procs"
    cd "$spool" || exit
    # shellcheck disable=SC2016 # expanded in the shepherd
    exec $OCS/sge_shepherd -c '(echo $BASHPID >"$1/cgroup.procs"; exec setpriv --reuid "$2" --regid "$2" --init-groups sh -c "$3"); :' - \
      "$CGROUPS$scope" "$2" "/lab/try-open /dev/nvidia[0-9] >/tmp/tried.\$\$; mv /tmp/tried.\$\$ /tmp/truth.$task; exec sleep 600"
  ) </dev/null >/dev/null 2>&1 &
  echo $! >"$spool/pid"
  await test -e "/tmp/truth.$task"
}

ocs_end() { # SPOOL_DIRECTORY
  local shepherd
  shepherd=$(<"$OCS/gpu01/active_jobs/$1/pid")
  pkill -P "$shepherd"
  await test ! -e "/proc/$shepherd/cwd"
}
