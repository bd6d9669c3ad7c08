#!/bin/sh
# Makes an install's start-up archive, which saves most of the start-up time: an AOT cache on Java 25
# and later, and a class-data archive before that.
# Usage: archive.sh INSTALL JAVA
set -eu
home=$1 java=$2
lib=$home/lib
state=$(mktemp -d)
list=$state/list
trap 'rm -rf "$state"' EXIT
# The archive records the class path, so it gets the launcher's, which is the same wherever the
# install is.
exec 9<"$lib"
jar=/proc/self/fd/9/gpu-audit.jar
# It also records the jars' times. JDK 17 ignores a time of 0, so there even a plain copy keeps it.
touch -d "@${JAR_TIME:-0}" "$lib"/*.jar

# A build has no GPU node to rehearse on, so it replays a healthy one and a leaking one.
train() { # JVM_OPTION...
  "$java" -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -XX:-UsePerfData -Xlog:disable "$@" \
    -Dgpuaudit.home="$home" -cp $jar gpuaudit.command.WarmUp "$state/node" \
    src/test/fixtures/slurm-v2-healthy src/test/fixtures/slurm-v2-constrain-devices-off
}
rm -f "$lib"/*.jsa "$lib"/*.aot

if [ "$("$java" --version | sed -nE '1s/^[^ ]+ ([0-9]+).*/\1/p')" -ge 25 ]; then
  # With method profiles, the JVM would compile much that a short run has no use for.
  train -XX:AOTMode=record -XX:AOTConfiguration="$list" \
    -XX:+UnlockDiagnosticVMOptions -XX:-AOTRecordTraining >/dev/null
  # Cached machine code could use instructions that only this processor has.
  "$java" -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -Xlog:disable -XX:AOTMode=create \
    -XX:+UnlockDiagnosticVMOptions -XX:-AOTAdapterCaching -XX:-AOTStubCaching \
    -XX:AOTConfiguration="$list" -XX:AOTCache="$lib/gpu-audit.aot" -cp $jar >/dev/null
  exit
fi

train -XX:DumpLoadedClassList="$list"
# The other schedulers and the live host need the rest of our classes.
(cd target/classes && find gpuaudit -name '*.class') | sed 's/\.class$//' >>"$list"
"$java" -Xshare:dump -XX:+UseSerialGC -Xlog:disable -XX:SharedClassListFile="$list" \
  -XX:SharedArchiveFile="$lib/gpu-audit.jsa" -cp $jar
