#!/bin/sh
# Compiles the lab's own small programs into target/lab/bin.
set -eu
mkdir -p target/lab/bin target/lab/root
compile() { "${CC:-gcc}" -D_GNU_SOURCE -O2 -U_FORTIFY_SOURCE -Wall -Wextra -Werror "$@"; }
for tool in try-open outliving-thread odd-descriptors without-call harass flood cuse-gpu; do
  compile -static -pthread -o "target/lab/bin/$tool" "src/test/lab/$tool.c"
done
compile -shared -fPIC -o target/lab/bin/only-v2.so src/test/lab/only-v2.c
