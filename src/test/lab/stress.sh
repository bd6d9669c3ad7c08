#!/bin/bash
# Shell functions that keep a lab node's Slurm busy.

# Jobs of many shapes start, end, are cancelled, suspended and resumed, until churn_stop.
churn_start() {
  printf 'JobCompType=jobcomp/filetxt\nJobCompLoc=/tmp/completed\nKillWait=2\n' >>/etc/slurm/slurm.conf
  slurm_restart
  : >/tmp/failed
  touch /tmp/churn
  submit_many &
  disturb_many &
}

churn_stop() {
  rm /tmp/churn
  wait
  await sh -c '! squeue -h | grep .'
}

# Moves this shell to where no GPU opens. A user's sbatch that could open one would be a true finding.
log_in() {
  deny /login 195:{0..7}
  echo $BASHPID >"$CGROUPS/login/cgroup.procs"
}

submit_many() {
  local users=(vision speech) work
  log_in
  RANDOM=1
  while [ -e /tmp/churn ]; do
    case $((RANDOM % 3)) in
      0) work="sleep 0.$((RANDOM % 10))" ;;
      1) work="sleep $((RANDOM % 5))" ;;
      2) work='srun -n1 sleep 0.3; srun -n1 --gres=none sleep 1' ;;
    esac
    # Each job first proves that it has as many GPUs as it asked for.
    local gpus=$((RANDOM % 3))
    [ "$(squeue -h | wc -l)" -ge 8 ] || run_as "${users[RANDOM % 2]}" sbatch -Q --chdir=/tmp -o /dev/null --gres=gpu:$gpus \
      --wrap "[ \$(/lab/try-open /dev/nvidia[0-9] | grep -c ' 6 6 6') = $gpus ] || exit 9; $work" || echo sbatch >>/tmp/failed
    sleep 0.3
  done
}

disturb_many() {
  local job
  RANDOM=2
  while sleep 1 && [ -e /tmp/churn ]; do
    job=$(squeue -h -t RUNNING -o %i | shuf -n 1)
    if [ -z "$job" ]; then
      continue
    elif ((RANDOM % 4 == 0)); then
      scancel "$job" || true
    elif scontrol suspend "$job"; then
      echo "$job" >>/tmp/suspended
      sleep 1
      scontrol resume "$job" || true
    fi
  done 2>/dev/null
}
