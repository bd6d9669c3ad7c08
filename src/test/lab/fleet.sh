#!/bin/bash
# Shell functions that make one lab node look like several, each behind a real sshd on loopback.

# shellcheck disable=SC2034 # tests pass it to `fleet -o`
SSH_OPTIONS='-F /dev/null -i /lab/id -oStrictHostKeyChecking=no -oUserKnownHostsFile=/dev/null -oLogLevel=ERROR'

# A name with an address, on which nothing listens yet.
fleet_name() { echo "127.0.1.$1 node$1" >>/etc/hosts; } # NUMBER

# SETUP runs first, in a mount namespace that the node's logins then have.
fleet_node() { # NUMBER SETUP [SSHD_OPTION...]
  if [ ! -e /lab/id ]; then
    mkdir -p /run/sshd
    ssh-keygen -q -t ed25519 -N '' -f /lab/id
    ssh-keygen -q -t ed25519 -N '' -f /lab/host
    sed -i 's/^root:[^:]*:/root:*:/' /etc/shadow
  fi
  fleet_name "$1"
  # shellcheck disable=SC2016 # expanded by the inner shell
  unshare -m bash -ec '. /lab/node.sh; eval "$1"; shift; exec /usr/sbin/sshd -f /dev/null -h /lab/host "$@"' bash "$2" \
    -o "ListenAddress=127.0.1.$1" -o AuthorizedKeysFile=/lab/id.pub -o StrictModes=no -o PidFile=none "${@:3}"
  await sh -c "ss -ltn | grep 127.0.1.$1:22"
}
