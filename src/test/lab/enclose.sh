#!/bin/bash
# Holds one throwaway node open until its standard input closes: private namespaces on an overlay
# of a root directory, below cgroups of its own. Prints a command that runs things inside it.
# Usage: enclose.sh v1|v2|hybrid PROJECT_DIR ROOT_DIR
set -euo pipefail
layout=$1 project=$2 root=$3
cgroups=()

make_cgroup() { # CONTROLLER, or "" for v2
  local top own
  if [ -z "$1" ]; then
    top=$(findmnt -nfo TARGET -t cgroup2) || return 1
  else
    top=$(findmnt -nfo TARGET -t cgroup -O "$1") || return 1
  fi
  own=$(sed -n "s/^[0-9]*:$1://p" /proc/self/cgroup)
  mkdir "$top${own%/}/gpu-audit-lab.$$" || return 1
  cgroups+=("$top${own%/}/gpu-audit-lab.$$")
}

clean_up() {
  for dir in "${cgroups[@]}"; do
    for _ in {1..100}; do
      find "$dir" -depth -type d -exec rmdir {} + 2>/dev/null && break
      sleep 0.05
    done
  done
}
trap clean_up EXIT

make_cgroup "" || [ "$layout" = v1 ] || { echo "cgroup v2 is not mounted" >&2 && exit 1; }
for controller in devices freezer; do
  make_cgroup $controller || [ "$layout" = v2 ] || { echo "no v1 $controller hierarchy" >&2 && exit 1; }
done

# shellcheck disable=SC2016 # expanded by the shell that joins
join='for dir in $LAB_CGROUPS; do echo $$ >"$dir/cgroup.procs"; done; unset LAB_CGROUPS; exec "$@"'
printf '%s\n' "${cgroups[*]}" "$join"
# The pid namespace comes first: Slurm 24.11 refuses a cgroup that holds a process from outside it.
LAB_CGROUPS="${cgroups[*]}" unshare --pid --fork --kill-child sh -c "$join" sh \
  unshare --mount --cgroup --uts --net --ipc \
  bash "${0%/*}/init.sh" "$layout" "$project" "$root"
