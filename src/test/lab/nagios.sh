#!/bin/bash
# Shell functions that run Nagios Core, NRPE and NSCA on a lab node, with the shipped snippets.
SHIPPED=/opt/gpu-audit/packaging
NAGIOS=/run/nagios-lab

nagios_start() {
  install -d -o nagios $NAGIOS $NAGIOS/results
  install -m 440 $SHIPPED/sudoers /etc/sudoers.d/gpu-audit
  printf '%s\n' server_address=127.0.0.1 allowed_hosts=127.0.0.1 nrpe_user=nagios nrpe_group=nagios \
    pid_file=$NAGIOS/nrpe.pid include=$SHIPPED/nrpe.cfg >$NAGIOS/nrpe.cfg
  nrpe -c $NAGIOS/nrpe.cfg -d
  printf '%s\n' server_address=127.0.0.1 nsca_user=nagios nsca_group=nagios pid_file=$NAGIOS/nsca.pid \
    command_file=$NAGIOS/nagios.cmd decryption_method=1 >$NAGIOS/nsca.cfg
  nsca -c $NAGIOS/nsca.cfg --daemon

  service() { printf 'define service {\nuse %s\nhost_name gpu01\nservice_description %s\ncheck_interval 3600\n%s\n}\n' "$@"; }
  {
    printf 'define contact {\ncontact_name lab\nhost_notification_commands gpu_audit_silent\nservice_notification_commands gpu_audit_silent\n}\n'
    printf 'define host {\nhost_name gpu01\naddress 127.0.0.1\nmax_check_attempts 1\n}\n'
    service gpu-audit-nrpe saved 'active_checks_enabled 0'
    service gpu-audit-nrpe live $'active_checks_enabled 0\ncheck_command gpu_audit_nrpe!check_gpu_audit_live'
    service gpu-audit-passive gpu-audit ''
    service gpu-audit-passive nsca ''
  } >$NAGIOS/objects.cfg
  printf '%s\n' cfg_file=$SHIPPED/nagios.cfg cfg_file=$NAGIOS/objects.cfg log_file=$NAGIOS/log \
    status_file=$NAGIOS/status.dat object_cache_file=$NAGIOS/cache lock_file=$NAGIOS/lock \
    temp_file=$NAGIOS/temp temp_path=$NAGIOS check_result_path=$NAGIOS/results \
    command_file=$NAGIOS/nagios.cmd query_socket=$NAGIOS/query nagios_user=nagios nagios_group=nagios \
    check_external_commands=1 interval_length=1 status_update_interval=2 check_for_updates=0 \
    retain_state_information=0 use_syslog=0 >$NAGIOS/nagios.cfg
  nagios4 $NAGIOS/nagios.cfg </dev/null >$NAGIOS/out 2>&1 &
  await test -p $NAGIOS/nagios.cmd || { cat $NAGIOS/out >&2 && false; }
}

# Runs the shipped cron entry's command as a hardened host's cron would, without its wait.
cron_run() {
  local command
  command=$(sed -n 's/^\*\/5 \* \* \* \* root //p' $SHIPPED/gpu-audit.cron | sed 's/\\%/%/g')
  env -i PATH=/usr/bin:/bin sh -c "umask 077; sleep() { [ \"\$1\" -lt 280 ] || exit 9; }; $command" || [ $? -le 3 ]
}

nagios_check() { echo "[$(date +%s)] SCHEDULE_FORCED_SVC_CHECK;gpu01;$1;$(date +%s)" >>$NAGIOS/nagios.cmd; }

# Prints "STATE OUTPUT|PERFDATA" of a service.
nagios_status() {
  awk -v service="$1" '/^servicestatus/ { mine = 0 } $0 == "\tservice_description=" service { mine = 1 }
    mine { sub(/^\t/, ""); key = $0; sub(/=.*/, "", key); value[key] = substr($0, length(key) + 2) }
    END { print value["current_state"] " " value["plugin_output"] "|" value["performance_data"] }' $NAGIOS/status.dat
}

nagios_shows() { nagios_status "$1" | grep -q "^$2"; }

# Shows every line that is sent to syslog in /tmp/syslog.
syslog_start() {
  busybox syslogd -n -O /tmp/syslog </dev/null >/dev/null 2>&1 &
  await test -S /dev/log
}

# Runs Icinga 2 with the shipped commands. Each result is a line "SERVICE STATE OUTPUT|PERFDATA".
icinga_start() {
  install -d -o nagios -g nagios /run/icinga2 /tmp/icinga
  install -m 440 $SHIPPED/sudoers /etc/sudoers.d/gpu-audit
  cat >/tmp/icinga/lab.conf <<'CONF'
include <itl>
include "/opt/gpu-audit/packaging/icinga2.conf"
object CheckerComponent "checker" {}
object PerfdataWriter "results" {
  host_temp_path = "/tmp/icinga/host"
  host_perfdata_path = "/tmp/icinga/host"
  service_temp_path = "/tmp/icinga/results"
  service_perfdata_path = "/tmp/icinga/results"
  service_format_template = "$service.name$ $service.state$ $service.output$|$service.perfdata$"
  rotation_interval = 1s
}
object Host "gpu01" { check_command = "dummy" }
for (name in ["gpu-audit", "gpu-audit-live"]) {
  object Service name use (name) {
    import "gpu-audit-service"
    host_name = "gpu01"
    check_command = name
    check_interval = 3s
    vars.gpu_audit_verbose = true
  }
}
CONF
  icinga2 daemon --config /tmp/icinga/lab.conf -DConfiguration.{RLimitFiles,RLimitProcesses,RLimitStack}=0 </dev/null >/tmp/icinga.log 2>&1 &
}

icinga_shows() { await sh -c "cat /tmp/icinga/results* | grep '^$1'" || { cat /tmp/icinga.log /tmp/icinga/results* >&2 && false; }; }

# Starts `gpu-audit watch`, and waits for its first audit. Its output is in /tmp/watch.log.
watch_start() {
  gpu-audit watch --listen 127.0.0.1:9835 "$@" </dev/null >/tmp/watch.log 2>&1 &
  echo $! >/run/watch.pid
  await watch_get healthz || { cat /tmp/watch.log >&2 && false; }
}

watch_get() { busybox wget -qO- "http://127.0.0.1:9835/$1"; }
watch_metric() { watch_get metrics | sed -n "s/^gpu_audit_$1 //p"; }
watch_shows() { [ "$(watch_metric "$1")" = "$2" ]; }
