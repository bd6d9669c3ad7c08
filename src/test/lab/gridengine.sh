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
