#!/bin/bash
# Boots a throwaway QEMU guest with no network. Each line on standard input has it run SHARE/script,
# into SHARE/out and SHARE/err, and print the exit code. It prints "ready" first.
# Usage: boot.sh SHARE ROOT KERNEL_ARGUMENTS
set -euo pipefail
share=$1
base=/var/cache/gpu-audit-lab/$2
root=$share/root

# Hard links make the copy quick, so files are only ever added to it, never changed.
cp -al "$base" "$root"
java_home=$(<target/gpu-audit/lib/java-home)
mkdir -p "$root"/{lab,share}
if [ ! -L "$root/usr/bin/java" ]; then
  mkdir -p "$root$java_home"
  # Links into /etc are followed. Some of a distribution's lead nowhere.
  cp -RL "$java_home"/{bin,conf,lib} "$root$java_home" 2>/dev/null || true
fi
cp -R --preserve=timestamps target/gpu-audit "$root/opt/"
ln -s /opt/gpu-audit/bin/gpu-audit "$root/usr/bin/"
cp -R src/test/lab/*.sh src/test/guest/*.sh target/lab/bin/* target/test-classes "$root/lab/"
chmod -R a+rX "$root/lab"
cat >"$root/etc/systemd/system/lab.service" <<UNIT
[Unit]
After=dbus.service systemd-logind.service systemd-user-sessions.service
Wants=dbus.service systemd-logind.service systemd-user-sessions.service
[Service]
ExecStart=/bin/bash /lab/agent.sh
StandardError=journal+console
OOMPolicy=continue
UNIT
mkfs.ext4 -q -d "$root" "$share/disk" 4G >&2
rm -rf "$root"

exec qemu-system-x86_64 -accel tcg,thread=multi -smp 2 -m 3G -nic none -display none -monitor none \
  -kernel "$base/vmlinuz" -initrd "$base/initrd.img" -drive "file=$share/disk,format=raw,if=virtio,cache=unsafe" \
  -append "root=/dev/vda rw console=ttyS0 mitigations=off systemd.unit=lab.service $3" \
  -virtfs "local,path=$share,mount_tag=share,security_model=none" \
  -serial "file:$share/console" -serial stdio
