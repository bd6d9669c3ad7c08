#!/bin/sh
# Compiles the C programs, statically, into a directory. CC chooses the compiler, and so the machine.
set -eu
mkdir -p "$1"
compile() {
  "${CC:-gcc}" -std=c11 -D_GNU_SOURCE -O2 -Wall -Wextra -Wshadow -Wconversion -Werror \
    -fstack-protector-strong -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2 -pthread -static -s "$@"
}
compile -o "$1/gpu-audit-probe" probes/*.c
compile -o "$1/gpu-audit-run" src/main/c/run.c
compile -o "$1/gpu-audit-stage" src/main/c/stage.c
