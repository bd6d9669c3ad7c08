#!/bin/sh
# Maven runs this once the jars are in place, to complete the install in target/gpu-audit.
# Usage: install.sh JAVA_HOME
set -eu
java_home=$1
install=target/gpu-audit
rm -rf "${install:?}/libexec"
mkdir -p "$install/bin" "$install/libexec"
rm -f "$install/lib/java-home" "$install"/lib/*.jsa "$install"/lib/*.aot

sh build/compile.sh "$install/libexec"
install -m 755 src/main/sh/gpu-audit "$install/bin/"
install -m 755 src/main/sh/*.sh "$install/libexec/"
install -m 644 LICENSE CHANGELOG.md "$install/"
rm -rf "$install/packaging" "$install/docs" "$install/reports" "$install/share"
cp -R packaging docs "$install/"
# The manual links to these.
install -D -m 644 -t "$install/reports" reports/schema.json reports/fleet-schema.json reports/example.json
"$java_home/bin/java" -XX:-UsePerfData -XX:TieredStopAtLevel=1 -cp "$install/lib/gpu-audit.jar" gpuaudit.command.Manual "$install/share"

# Without the archive the program is only slower.
sh build/archive.sh "$install" "$java_home/bin/java" ||
  echo "install.sh: no start-up archive was made" >&2

chmod -R u=rwX,go=rX "$install"
# Written last: ./gpu-audit takes its time as the time of the last complete build.
echo "$java_home" >"$install/lib/java-home"
chmod 644 "$install/lib/java-home"
