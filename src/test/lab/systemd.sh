#!/bin/bash
# Shell functions that make a real systemd the first process of a lab node.

# It starts D-Bus and nothing else.
systemd_start() {
  rm -rf /{etc,usr/lib}/systemd/system/{sysinit,sockets,multi-user,timers,local-fs}.target.wants
  hostname >/etc/hostname
  mkdir -p /etc/systemd/system.conf.d
  printf '[Manager]\nDefaultTimeoutStopSec=1\n' >/etc/systemd/system.conf.d/lab.conf
  printf '[Unit]\nWants=dbus.socket dbus.service\n' >/etc/systemd/system/lab.target
  kill -USR1 1
  await busctl status org.freedesktop.systemd1
}
