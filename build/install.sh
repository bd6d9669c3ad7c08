#!/bin/sh
# Maven runs this once the jars are in place, to complete the install in target/gpu-audit.
# Usage: install.sh JAVA_HOME
set -eu
java_home=$1
install=target/gpu-audit
mkdir -p "$install/bin" "$install/libexec"
rm -f "$install/lib/java-home" "$install/lib/gpu-audit.jsa"

compile() {
  "${CC:-gcc}" -std=c11 -D_GNU_SOURCE -O2 -Wall -Wextra -Wshadow -Wconversion -Werror \
    -fstack-protector-strong -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2 -static -s "$@"
}
compile -o "$install/libexec/gpu-audit-probe" probes/*.c
compile -o "$install/libexec/gpu-audit-attach" src/main/c/attach.c
install -m 755 src/main/sh/gpu-audit "$install/bin/"
install -m 755 src/main/sh/demo-*.sh "$install/libexec/"
install -m 644 LICENSE "$install/"
rm -rf "$install/packaging"
cp -R packaging "$install/"

# A class-data archive halves the start-up time. Without it the program is only slower.
"$java_home/bin/java" -XX:+UseSerialGC -XX:-UsePerfData -Xlog:disable \
  -XX:ArchiveClassesAtExit="$install/lib/gpu-audit.jsa" \
  -cp "$PWD/$install/lib/gpu-audit.jar" gpuaudit.cli.WarmUp ||
  echo "install.sh: no class-data archive was made" >&2

chmod -R u=rwX,go=rX "$install"
# Written last: ./gpu-audit takes its time as the time of the last complete build.
echo "$java_home" >"$install/lib/java-home"
chmod 644 "$install/lib/java-home"
