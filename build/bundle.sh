#!/bin/bash
# Copies the install that Maven built to DIR, and gives it a Java runtime of its own.
# Usage: bundle.sh DIR [TEMURIN_JDK]
set -euo pipefail
home=$1
cd "$(dirname "$0")/.."
umask 022
fail() { echo "bundle.sh: $1" >&2 && exit 1; }

# Temurin is built against an old glibc. A distribution's JDK needs that distribution's libraries.
jdk=${2:-$(find /usr/lib/jvm -maxdepth 1 -name 'temurin-*' | sort -V | tail -n 1)}
[ -x "$jdk/bin/jlink" ] || fail "no Temurin JDK was found in /usr/lib/jvm; name one as the argument"
[ -e target/gpu-audit/lib/java-home ] || fail "run mvn -DskipTests package first"

cp -R target/gpu-audit "$home"
rm -f "$home"/lib/{java-home,*.jsa,*.aot}

# Freemarker needs java.beans, which is in java.desktop, but none of that module's native code.
"$jdk/bin/jlink" --add-modules java.base,java.desktop,java.logging,java.management,java.sql,java.xml,jdk.httpserver,jdk.unsupported \
  --strip-debug --no-header-files --no-man-pages --output "$home/runtime"
rm -f "$home"/runtime/lib/lib{awt*,fontmanager,freetype,jawt,javajpeg,jsound,lcms,mlib_image,splashscreen}.so
find "$home/runtime/bin" -type f ! -name java -delete
chmod -R u+w "$home"
# The archive is valid only while the jars keep their times, and packages keep only whole seconds.
JAR_TIME=$(date +%s) build/archive.sh "$home" "$home/runtime/bin/java"
