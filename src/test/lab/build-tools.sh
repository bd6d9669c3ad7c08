#!/bin/sh
# Compiles the lab's own small programs into target/lab/bin, unless they are up to date.
set -eu
mkdir -p target/lab/bin target/lab/root
compile() { # SOURCE OUTPUT OPTION...
  source=src/test/lab/$1 output=target/lab/bin/$2
  shift 2
  if [ ! -e "$output" ] || [ -n "$(find "$source" "$0" -newer "$output")" ]; then
    "${CC:-gcc}" -D_GNU_SOURCE -O2 -U_FORTIFY_SOURCE -Wall -Wextra -Werror "$@" -o "$output" "$source"
  fi
}
for tool in try-open outliving-thread odd-descriptors without-call harass flood cuse-gpu repeat-open; do
  compile $tool.c $tool -static -pthread
done
compile only-v2.c only-v2.so -shared -fPIC
compile nvml.c libnvidia-ml.so.1 -shared -fPIC -Wl,-soname,libnvidia-ml.so.1
compile cuda.c libcuda.so -shared -fPIC
