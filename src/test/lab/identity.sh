#!/bin/bash
# Gives a new lab node its name, its addresses and its users.
hostname gpu01
ip link set lo up
ip address add 127.0.0.2/8 dev lo # Slurm needs an address besides 127.0.0.1
rm -f /etc/hosts
echo '127.0.0.1 gpu01 localhost' >/etc/hosts
uid=4001
for user in vision speech operator1; do
  echo "$user:x:$uid:$uid::/tmp:/bin/sh" >>/etc/passwd
  echo "$user:*:20000::::::" >>/etc/shadow
  echo "$user:x:$uid:" >>/etc/group
  uid=$((uid + 1))
done
