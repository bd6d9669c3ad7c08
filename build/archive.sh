#!/bin/sh
# Makes an install's class-data archive, which saves most of the start-up time.
# Usage: archive.sh INSTALL JAVA
set -eu
lib=$1/lib
list=$(mktemp)
trap 'rm -f "$list"' EXIT
# The archive records the class path, so it gets the launcher's, which is the same wherever the
# install is.
exec 9<"$lib"
jar=/proc/self/fd/9/gpu-audit.jar
# It also records the jars' times. JDK 17 ignores a time of 0, so there even a plain copy keeps it.
touch -d "@${JAR_TIME:-0}" "$lib"/*.jar

# A build has no GPU node to rehearse on, so it replays a healthy one and a leaking one.
"$2" -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -XX:-UsePerfData -XX:DumpLoadedClassList="$list" \
  -Dgpuaudit.home="$1" -cp $jar gpuaudit.cli.WarmUp \
  src/test/fixtures/slurm-v2-healthy src/test/fixtures/slurm-v2-constrain-devices-off
# The other schedulers and the live host need the rest of our classes.
(cd target/classes && find gpuaudit -name '*.class') | sed 's/\.class$//' >>"$list"
rm -f "$lib/gpu-audit.jsa"
"$2" -Xshare:dump -XX:+UseSerialGC -Xlog:disable -XX:SharedClassListFile="$list" \
  -XX:SharedArchiveFile="$lib/gpu-audit.jsa" -cp $jar
